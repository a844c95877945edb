//! Whether weir is installed, running and called, from its registration and from what it publishes.

use itertools::Itertools;
use jiff::{SignedDuration, Timestamp};
use k8s_openapi::api::{apps::v1::Deployment, core::v1::Service};
use kube::{Api, Client};

use super::certificates;
use crate::cluster::{
    installation::{NotLocated, Published, Registered, STATUS_NAME, drift, locate},
    operator_config, request,
};
use crate::inspect::{Access, Report, Subject};
use crate::policy::core::{Diagnostic, Fix, Severity, ShellCommand, warning};
use crate::policy::engine::config::Config;
use crate::policy::flink::{GROUP, model::config_map::UnusableConfigMap};

/// The server renews its entry several times within this.
const SILENCE: SignedDuration = SignedDuration::from_hours(1);

pub struct Installation {
    is_absent: bool,
    registered: Vec<Registered>,
    home: Option<String>,
    published: Option<Published>,
    config: Option<Config>,
}

fn error(what: impl Into<String>, fix: impl Into<Fix>) -> Diagnostic {
    crate::policy::core::error(what)
        .fix(fix)
        .under("installation")
}

impl Installation {
    pub async fn read(access: &Access, report: &Report) -> Self {
        let client = &access.gatherer.client;
        let listed = report.need("weir's installation", Registered::list(client).await, None);
        let is_absent = listed.as_ref().is_some_and(Vec::is_empty);
        let home = match (&access.weir.weir_namespace, &listed) {
            (Some(given), _) => Ok(given.clone()),
            (None, Some(listed)) => locate(listed, access.namespace.as_deref()),
            (None, None) => Err(NotLocated::CannotTell(
                "its registration cannot be read".into(),
            )),
        };
        let published = match &home {
            Ok(home) => Published::read(client, home).await,
            Err(why) => Err(anyhow::anyhow!("{why}")),
        };
        let published = if is_absent {
            published.ok()
        } else {
            report.need("weir's configuration and last probe", published, None)
        };
        let config = published
            .as_ref()
            .and_then(|it| report.need("weir's configuration", it.config(), None));
        Self {
            is_absent,
            registered: listed.unwrap_or_default(),
            home: home.ok(),
            published,
            config,
        }
    }

    /// The given one, the server's, or with no weir the defaults. It has what the Flink operators' ConfigMaps say, so that
    /// a command judges as the server does.
    pub async fn config(&self, access: &Access, report: &Report) -> Option<Config> {
        let known = access.config.as_ref().or(self.config.as_ref());
        let mut config = known
            .cloned()
            .or_else(|| self.is_absent.then(Config::default))?;
        let (client, operator) = (&access.gatherer.client, &mut config.flink_operator);
        match (
            operator_config::read(client, operator).await,
            operator.config_map_name(),
        ) {
            (Ok(read), _) => {
                let lacks = read.lack_of_proof(access.namespace.as_deref()).join("; ");
                *operator = read;
                if !lacks.is_empty()
                    && client
                        .list_api_group_resources(&format!("{GROUP}/v1beta1"))
                        .await
                        .is_ok()
                {
                    report.skip(
                        "specs against the Flink operator's version and defaults",
                        lacks,
                        None,
                    );
                }
            }
            (Err(error), Some(name)) if error.is::<UnusableConfigMap>() => {
                let what = format!(
                    "flinkOperator.configMap names it, but {}, so invalid-spec refuses less",
                    error.root_cause()
                );
                let found = warning(what)
                    .under("operator-config")
                    .fix("Set flinkOperator.configMap to the ConfigMap that the operator mounts");
                report.add(
                    &Subject::new("ConfigMap", &name.namespace, &name.name),
                    found,
                );
            }
            // The server may be allowed what this caller is not.
            (Err(error), _) => report.skip("the Flink operator's defaults", error, None),
        }
        Some(config)
    }

    pub async fn check(&self, access: &Access, report: &Report) {
        if self.is_absent {
            let found = error(
                "No webhook of weir's is registered, so nothing is guarded",
                "Install weir's Helm chart, or apply what `weir registration` prints",
            );
            return report.add(
                &Subject::new("ValidatingWebhookConfiguration", "", "weir"),
                found,
            );
        }
        if let Some((published, home)) = self.published.as_ref().zip(self.home.as_ref()) {
            let is_silent = Timestamp::now().duration_since(published.probed) >= SILENCE;
            let failure = published
                .unreachable
                .as_ref()
                .map(|why| format!("weir's last probe failed, so writes may go unguarded: {why}"));
            if let Some(what) = failure.or(is_silent
                .then(|| format!("weir has told of no probe since {:.0}", published.probed)))
            {
                let logs = ShellCommand::new("kubectl logs -l app.kubernetes.io/name=weir")
                    .in_namespace(home);
                report.add(
                    &Subject::new("ConfigMap", home, STATUS_NAME),
                    error(what, Fix::run("Read its log", logs)),
                );
            }
        }
        // A registration by URL is this weir's only if none leads to its Service.
        let has_service = self.home.is_some()
            && self
                .registered
                .iter()
                .any(|it| it.service().map(|it| it.namespace) == self.home);
        for live in self
            .registered
            .iter()
            .cloned()
            .into_group_map_by(Registered::address)
            .values()
        {
            let is_home = live[0]
                .service()
                .map_or(!has_service, |it| Some(it.namespace) == self.home);
            if is_home || self.home.is_none() {
                let published = self.published.as_ref().filter(|_| is_home);
                self.check_registration(live, published, access.config.as_ref(), report);
                let found = check_running(&access.gatherer.client, &live[0]).await;
                let found = report.need("weir's Service and Deployment", found, None);
                report.findings.lock().extend(found.flatten());
                certificates::check(live, published, report).await;
            }
        }
    }

    fn check_registration(
        &self,
        live: &[Registered],
        published: Option<&Published>,
        given: Option<&Config>,
        report: &Report,
    ) {
        // Each release has its own webhooks and filters.
        let is_same_release = published.is_none_or(|it| it.version == env!("CARGO_PKG_VERSION"));
        let config = self.config.as_ref().or(given).filter(|_| is_same_release);
        if config.is_none() {
            report.skip("whether each rule is registered", "that takes the server's own configuration and release; see weir_registration_complete", None);
        }
        for fault in drift(live, config.unwrap_or(&Config::default())) {
            let mut found = error(
                fault.what,
                "Run `helm upgrade` again, or apply what `weir registration` prints",
            );
            match config {
                None if live.iter().any(|it| it.kind() == fault.kind) => continue,
                // A given configuration may not be the one that the server has.
                Some(_) if self.config.is_none() && !fault.lacks_webhooks => {
                    found.severity = Severity::Warning
                }
                _ => {}
            }
            report.add(&Subject::new(fault.kind, "", &live[0].name), found);
        }
    }
}

async fn check_running(
    client: &Client,
    registered: &Registered,
) -> anyhow::Result<Option<(Subject, Diagnostic)>> {
    let Some(service) = registered.service() else {
        return Ok(None);
    };
    let (namespace, name) = (&service.namespace, &service.name);
    if request(Api::<Service>::namespaced(client.clone(), namespace).get_opt(name))
        .await?
        .is_none()
    {
        let found = error(
            "The webhooks name this Service, which does not exist, so no review reaches weir",
            "Install weir again, or delete its webhook configurations",
        );
        return Ok(Some((Subject::new("Service", namespace, name), found)));
    }
    let status = request(Api::<Deployment>::namespaced(client.clone(), namespace).get(name))
        .await?
        .status
        .unwrap_or_default();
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
        _ => return Ok(None),
    };
    let describe = ShellCommand::new("kubectl describe deployment")
        .arg(name)
        .in_namespace(namespace);
    Ok(Some((
        Subject::new("Deployment", namespace, name),
        error(what, Fix::run("See why", describe)),
    )))
}
