//! Whether weir is installed, running and called, from its registration and from what it publishes.

use itertools::Itertools;
use jiff::{SignedDuration, Timestamp};
use k8s_openapi::api::apps::v1::Deployment;
use k8s_openapi::api::core::v1::Service;
use kube::{Api, Client};

use super::{Subject, certificates, operator_config};
use crate::cluster::installation::{
    NotLocated, Published, Registered, STATUS_NAME, WeirArgs, drift, locate,
};
use crate::cluster::request;
use crate::policy::core::diagnostic::{Diagnostic, Fix, Severity, ShellCommand};
use crate::policy::engine::config::Config;

const RULE: &str = "installation";
const REGISTER: &str = "Run `helm upgrade` again, or apply what `weir registration` prints";
/// The server renews its entry several times within this.
const SILENCE: SignedDuration = SignedDuration::from_hours(1);

#[derive(Default)]
pub struct Examined {
    /// The given one, the server's, or with no weir the defaults. `None` if the server's cannot be read.
    pub config: Option<Config>,
    pub findings: Vec<(Subject, Diagnostic)>,
    /// What was not checked, and why.
    pub unchecked: Vec<(String, String)>,
}

pub async fn examine(
    client: &Client,
    weir: &WeirArgs,
    namespace: Option<&str>,
    given: Option<Config>,
) -> Examined {
    let mut found = Examined::default();
    let listed = found.need("weir's installation", Registered::list(client).await);
    let home = match (&weir.weir_namespace, &listed) {
        (Some(given), _) => Ok(given.clone()),
        (None, Some(listed)) => locate(listed, namespace),
        (None, None) => Err(NotLocated::CannotTell(
            "its registration cannot be read".into(),
        )),
    };
    let is_absent = listed.as_ref().is_some_and(Vec::is_empty);
    let published = match &home {
        Ok(home) => Published::read(client, home).await,
        Err(why) => Err(anyhow::anyhow!("{why}")),
    };
    let published = match published {
        Err(_) if is_absent => None,
        other => found.need("weir's configuration and last probe", other),
    };
    let installed =
        (published.as_ref()).and_then(|it| found.need("weir's configuration", it.config()));
    if is_absent {
        let subject = Subject::new("ValidatingWebhookConfiguration", "", "weir");
        let what = "No webhook of weir's is registered, so nothing is guarded";
        found.error(
            subject,
            what,
            "Install weir's Helm chart, or apply what `weir registration` prints",
        );
    } else if let (Some(published), Ok(home)) = (&published, &home) {
        found.check_probe(published, home);
    }

    let installations = listed
        .into_iter()
        .flatten()
        .into_group_map_by(Registered::address);
    for live in installations.values() {
        let own = live[0].service().map(|it| it.namespace);
        let is_home = own
            .as_ref()
            .is_none_or(|own| home.as_ref().is_ok_and(|home| home == own));
        if is_home || home.is_err() {
            let published = published.as_ref().filter(|_| is_home);
            found.check_registration(live, published, installed.as_ref(), given.as_ref());
            let running = found.check_running(client, &live[0]).await;
            found.need("weir's Service and Deployment", running);
            certificates::check(live, published, &mut found).await;
        }
    }
    found.config = given
        .or(installed)
        .or_else(|| is_absent.then(Config::default));
    operator_config::check(client, namespace, &mut found).await;
    found
}

impl Examined {
    pub(super) fn need<T>(&mut self, what: &str, answer: anyhow::Result<T>) -> Option<T> {
        let skip = |why| self.unchecked.push((what.into(), format!("{why:#}")));
        answer.map_err(skip).ok()
    }

    fn error(&mut self, subject: Subject, what: impl Into<String>, fix: impl Into<Fix>) {
        let diagnostic = Diagnostic::new(RULE, Severity::Error, what).fix(fix);
        self.findings.push((subject, diagnostic));
    }

    fn check_probe(&mut self, published: &Published, home: &str) {
        let what = match &published.unreachable {
            Some(why) => format!("weir's last probe failed, so writes may go unguarded: {why}"),
            None if Timestamp::now().duration_since(published.probed) < SILENCE => return,
            None => format!("weir has told of no probe since {:.0}", published.probed),
        };
        let logs =
            ShellCommand::new("kubectl logs -l app.kubernetes.io/name=weir").in_namespace(home);
        self.error(
            Subject::new("ConfigMap", home, STATUS_NAME),
            what,
            Fix::run("Read its log", logs),
        );
    }

    fn check_registration(
        &mut self,
        live: &[Registered],
        published: Option<&Published>,
        installed: Option<&Config>,
        given: Option<&Config>,
    ) {
        // Each release has its own webhooks and filters.
        let is_same_release = published.is_none_or(|it| it.version == env!("CARGO_PKG_VERSION"));
        let Some(config) = installed.or(given).filter(|_| is_same_release) else {
            let why = "that takes the server's own configuration and release; see weir_registration_complete";
            self.unchecked
                .push(("whether each rule is registered".into(), why.into()));
            let absent = drift(live, &Config::default()).into_iter();
            for fault in absent.filter(|fault| live.iter().all(|it| it.kind() != fault.kind)) {
                self.error(
                    Subject::new(fault.kind, "", &live[0].name),
                    fault.what,
                    REGISTER,
                );
            }
            return;
        };
        for fault in drift(live, config) {
            // A given configuration may not be the one that the server has.
            let is_certain = installed.is_some() || fault.lacks_webhooks;
            let severity = if is_certain {
                Severity::Error
            } else {
                Severity::Warning
            };
            let diagnostic = Diagnostic::new(RULE, severity, fault.what).fix(REGISTER);
            self.findings
                .push((Subject::new(fault.kind, "", &live[0].name), diagnostic));
        }
    }

    async fn check_running(
        &mut self,
        client: &Client,
        registered: &Registered,
    ) -> anyhow::Result<()> {
        let Some(service) = registered.service() else {
            return Ok(());
        };
        let (namespace, name) = (&service.namespace, &service.name);
        if request(Api::<Service>::namespaced(client.clone(), namespace).get_opt(name))
            .await?
            .is_none()
        {
            let what =
                "The webhooks name this Service, which does not exist, so no review reaches weir";
            self.error(
                Subject::new("Service", namespace, name),
                what,
                "Install weir again, or delete its webhook configurations",
            );
            return Ok(());
        }
        let deployment =
            request(Api::<Deployment>::namespaced(client.clone(), namespace).get(name)).await?;
        let status = deployment.status.unwrap_or_default();
        let is_stuck = status.conditions.iter().flatten().any(|it| {
            matches!(
                (it.type_.as_deref(), it.status.as_deref()),
                (Some("Progressing"), Some("False")) | (Some("ReplicaFailure"), Some("True"))
            )
        });
        let what = match status.ready_replicas {
            None | Some(0) => "No replica is ready, so no review reaches weir",
            _ if is_stuck => {
                "Its rollout is stuck, so older pods still answer, with their older configuration"
            }
            _ => return Ok(()),
        };
        let describe = ShellCommand::new("kubectl describe deployment")
            .arg(name)
            .in_namespace(namespace);
        self.error(
            Subject::new("Deployment", namespace, name),
            what,
            Fix::run("See why", describe),
        );
        Ok(())
    }
}
