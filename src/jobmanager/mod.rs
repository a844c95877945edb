//! Talks to a Flink JobManager's REST API, and trusts nothing that it says.

mod address;
mod checkpoints;
mod control;
mod route;
mod scheduler;
mod tls;
mod unknown;

use std::{collections::HashSet, sync::Arc, time::Duration};

use http::{Method, StatusCode};
use parking_lot::Mutex;
use serde::{Deserialize, de::DeserializeOwned};

use crate::metrics::{Counter, Family, Labels, Registry, register};
use crate::policy::core::{secrets, text};
use crate::policy::engine::config::JobManagerSettings as Settings;
use crate::policy::flink::{FlinkDeployment, Job, Operator};
use route::Route;

pub use control::Savepoint;
pub use unknown::Unknown;

/// An SQL job's name can be its whole statement.
const MAX_JOB_NAME_BYTES: usize = 100;
const MAX_LOGGED_FAULTS: usize = 32;

#[derive(Clone, Debug, Default, clap::Args)]
#[group(id = "jobmanager")]
pub struct Args {
    /// Where JobManagers answer, with {name} and {namespace} [default: each cluster's REST Service]
    #[arg(long, value_name = "TEMPLATE")]
    pub jobmanager_url: Option<address::UrlTemplate>,
}

/// The JobManager of one FlinkDeployment.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Target {
    pub namespace: String,
    pub name: String,
    pub tls: bool,
}

impl Target {
    pub fn of(deployment: &FlinkDeployment, operator: &Operator) -> Self {
        Self {
            namespace: deployment.namespace.clone(),
            name: deployment.name.clone(),
            tls: deployment.uses_tls(operator),
        }
    }

    fn service(&self) -> String {
        format!("{}-rest", self.name)
    }

    fn scheme(&self) -> &str {
        if self.tls { "https" } else { "http" }
    }

    /// The names go into URLs, and a review can hold any text.
    fn has_safe_names(&self) -> bool {
        [&self.name, &self.namespace]
            .iter()
            .all(|name| text::is_dns_name(name) && !name.contains('.'))
    }
}

#[derive(Clone)]
pub struct JobManagers {
    route: Route,
    settings: Arc<Settings>,
    probes: Family<Labels<2>, Counter>,
    /// The TLS faults that have been logged. They do not heal by themselves, so once is enough.
    logged: Arc<Mutex<HashSet<String>>>,
}

impl JobManagers {
    /// For a process inside the cluster, which can connect to a Service.
    pub fn direct(
        args: &Args,
        settings: &Settings,
        client: kube::Client,
        registry: &mut Registry,
    ) -> anyhow::Result<Self> {
        Ok(Self {
            probes: register(
                registry,
                "jobmanager_probes",
                "Questions put to JobManagers, by what was asked and how it ended",
            ),
            ..Self::new(args, settings, Route::Service(client))?
        })
    }

    /// For a command on someone's laptop, which reaches only the API server.
    pub fn through_api_server(
        args: &Args,
        settings: &Settings,
        mut cluster: kube::Config,
    ) -> anyhow::Result<Self> {
        // Here a 503 is an answer: the Service has no pod, or the JobManager has no leader.
        cluster.default_retry = false;
        Self::new(args, settings, Route::Proxy(cluster.try_into()?))
    }

    fn new(args: &Args, settings: &Settings, otherwise: Route) -> anyhow::Result<Self> {
        tls::check(settings)?;
        Ok(Self {
            route: args.jobmanager_url.clone().map_or(otherwise, Route::Url),
            settings: settings.clone().into(),
            probes: Family::default(),
            logged: Arc::default(),
        })
    }

    /// Every job that the JobManager knows, the ended ones too.
    pub async fn jobs(&self, target: &Target, timeout: Duration) -> Result<Vec<Job>, Unknown> {
        let question = async {
            self.overview(target)
                .await?
                .iter()
                .map(Listed::job)
                .collect()
        };
        self.probe("jobs", target, timeout, question).await
    }

    async fn probe<T>(
        &self,
        probe: &'static str,
        target: &Target,
        timeout: Duration,
        question: impl Future<Output = Result<T, Unknown>>,
    ) -> Result<T, Unknown> {
        let answer = within(timeout, question).await;
        let outcome = answer.as_ref().map_or_else(Unknown::label, |_| "answered");
        let labels = [("probe", probe), ("outcome", outcome)];
        self.probes.get_or_create(&labels).inc();
        if let Err(fault @ (Unknown::NoSharedCipher | Unknown::Tls(_))) = &answer {
            let mut logged = self.logged.lock();
            if logged.len() < MAX_LOGGED_FAULTS && logged.insert(fault.to_string()) {
                tracing::warn!(target.namespace, target.name, "{fault}");
            }
        }
        answer
    }

    async fn overview(&self, target: &Target) -> Result<Vec<Listed>, Unknown> {
        #[derive(Deserialize)]
        struct Overview {
            jobs: Vec<Listed>,
        }
        Ok(self
            .get(target, "/jobs/overview")
            .await?
            .json::<Overview>()?
            .jobs)
    }

    async fn get(&self, target: &Target, path: &str) -> Result<route::Reply, Unknown> {
        self.send(target, Method::GET, path, String::new()).await
    }

    /// `None` for a 404.
    async fn find<T: DeserializeOwned>(
        &self,
        target: &Target,
        path: &str,
    ) -> Result<Option<T>, Unknown> {
        match self.get(target, path).await? {
            reply if reply.status == StatusCode::NOT_FOUND => Ok(None),
            reply => reply.json().map(Some),
        }
    }
}

async fn within<T>(
    timeout: Duration,
    question: impl Future<Output = Result<T, Unknown>>,
) -> Result<T, Unknown> {
    // Boxed, because a TLS handshake would make the future of every caller large.
    tokio::time::timeout(timeout, Box::pin(question))
        .await
        .unwrap_or(Err(Unknown::Timeout(timeout)))
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Listed {
    jid: String,
    #[serde(default)]
    name: String,
    state: String,
    /// Flink lists it from 2.3.
    scheduler_type: Option<String>,
}

impl Listed {
    fn job(&self) -> Result<Job, Unknown> {
        job_path(&self.jid)?;
        if !(1..=32).contains(&self.state.len())
            || !self
                .state
                .bytes()
                .all(|b| b.is_ascii_alphabetic() || b == b'_')
        {
            return Err(Unknown::Nonsense("a job state that is not a word"));
        }
        Ok(Job {
            id: self.jid.to_ascii_lowercase(),
            name: text::shown(&secrets::job_name(&self.name), MAX_JOB_NAME_BYTES),
            state: self.state.clone(),
        })
    }
}

/// Ids go into URLs and suggested commands.
fn job_path(id: &str) -> Result<String, Unknown> {
    if id.len() != 32 || !id.bytes().all(|byte| byte.is_ascii_hexdigit()) {
        return Err(Unknown::Nonsense("a job id that is not 32 hex digits"));
    }
    Ok(format!("/jobs/{id}"))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn listed(jid: &str, name: &str, state: &str) -> Result<Job, Unknown> {
        let entry = serde_json::json!({"jid": jid, "name": name, "state": state});
        Listed::deserialize(entry).unwrap().job()
    }

    #[test]
    fn a_job_id_that_is_not_32_hex_digits_is_nonsense() {
        for id in [
            "",
            "abc",
            &"g".repeat(32),
            &format!("{}/..", "a".repeat(29)),
        ] {
            let unknown = listed(id, "orders", "RUNNING").unwrap_err();
            assert!(unknown.to_string().contains("32 hex digits"), "{unknown}");
        }
    }

    #[test]
    fn a_job_name_is_short_and_printable() {
        let name = format!("\u{1b}[2J {}", "x".repeat(1000));
        let job = listed(&"A".repeat(32), &name, "RUNNING").unwrap();
        assert!(job.name.starts_with("\\u{1b}[2J"));
        assert_eq!(job.name.len(), MAX_JOB_NAME_BYTES);
        assert_eq!(job.id, "a".repeat(32));
    }
}
