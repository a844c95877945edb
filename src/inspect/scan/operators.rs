//! Whether weir's configuration describes the operators that really run.

use std::collections::HashMap;

use k8s_openapi::api::apps::v1::Deployment;
use serde_json::Value;

use super::reader::{Reader, built_in, items, text};
use super::report::{Check, Report, Subject};
use crate::policy::core::json::Node;
use crate::policy::engine::config::Config;
use crate::policy::findings::kind::{APACHE_SPARK, KUBEFLOW_SPARK};
use crate::policy::flink::{GROUP, Version};

/// The names of the operators' charts and images, and their API groups. A chart's label can be overridden, and an
/// image renamed.
const OPERATORS: [(&str, &str); 3] = [
    ("flink-kubernetes-operator", GROUP),
    ("spark-kubernetes-operator", APACHE_SPARK),
    ("spark-operator", KUBEFLOW_SPARK),
];

pub struct OperatorDeployment {
    group: &'static str,
    is_ready: bool,
    subject: Subject,
    account: String,
    is_flink: bool,
    version: Option<Version>,
}

pub async fn list(reader: &Reader) -> anyhow::Result<Vec<OperatorDeployment>> {
    let keep = |deployment: Node<'_>, _| recognise(&deployment.to_value());
    reader
        .list(built_in::<Deployment>(), None, None, keep)
        .await
}

/// For each API group whose operator does not run, how weir can tell.
pub fn absent(listed: &anyhow::Result<Vec<OperatorDeployment>>) -> HashMap<&'static str, String> {
    let why = |(name, group): (&str, &'static str)| {
        let own = Vec::from_iter(listed.as_ref().ok()?.iter().filter(|it| it.group == group));
        let why = match own.first() {
            None => format!("no Deployment has the label or the image of {name}"),
            Some(_) if own.iter().any(|operator| operator.is_ready) => return None,
            Some(operator) => format!("{} has no ready replica", operator.subject),
        };
        Some((group, why))
    };
    OPERATORS.into_iter().filter_map(why).collect()
}

pub async fn check(
    listed: anyhow::Result<Vec<OperatorDeployment>>,
    config: Option<&Config>,
    report: &mut Report,
) {
    const WHAT: &str = "the operators' accounts and versions";
    let Some(config) = config else {
        return report.skip(WHAT, "weir's configuration is unknown; give --config");
    };
    let Some(operators) = report.need(WHAT, listed) else {
        return;
    };
    if operators.is_empty() {
        let why = "no Deployment has the label or the image of a Flink or Spark operator";
        report.skip(WHAT, why);
    }
    let flink = &config.flink_operator;

    for operator in &operators {
        let (subject, account) = (&operator.subject, &operator.account);
        if !config.is_operator(account) {
            let problem = format!(
                "weir takes {account} for a person, so it would refuse a stale status from this operator, and wedge it"
            );
            let remedy =
                "Add that account to staleStatus.operatorAccounts in weir's configuration.";
            report.push(subject, Check::OperatorAccount.warning(problem, remedy));
        }
        let (assumed, labelled) = flink.version_of(&subject.namespace);
        match operator.version {
            Some(version) if operator.is_flink && version != assumed => {
                let problem = format!(
                    "This operator is {version}, but weir judges deletes as {assumed} would treat them"
                );
                let remedy = match labelled {
                    Some(name) => {
                        format!("Correct the label app.kubernetes.io/version of ConfigMap {name}.")
                    }
                    None => {
                        format!("Set flinkOperator.version: \"{version}\" in weir's configuration.")
                    }
                };
                report.push(subject, Check::OperatorVersion.warning(problem, remedy));
            }
            None if operator.is_flink => report.skip(
                format!("the version of {subject}"),
                "neither its image tag nor its labels name one",
            ),
            _ => {}
        }
    }
}

fn recognise(deployment: &Value) -> Option<OperatorDeployment> {
    let label =
        |key: &str| deployment["metadata"]["labels"][format!("app.kubernetes.io/{key}")].as_str();
    let image = text(
        items(deployment, "/spec/template/spec/containers").first()?,
        "/image",
    );
    let image = image.split('@').next()?.rsplit('/').next()?;
    let (image, tag) = image.split_once(':').unwrap_or((image, ""));
    let (_, group) = OPERATORS
        .into_iter()
        .find(|(name, _)| label("name") == Some(name) || image == *name)?;
    // The Kubeflow chart's second Deployment writes no status.
    if label("component") == Some("webhook") {
        return None;
    }
    let namespace = text(deployment, "/metadata/namespace");
    let account = deployment["spec"]["template"]["spec"]["serviceAccountName"]
        .as_str()
        .unwrap_or("default");
    Some(OperatorDeployment {
        subject: Subject::new("Deployment", namespace, text(deployment, "/metadata/name")),
        account: format!("system:serviceaccount:{namespace}:{account}"),

        group,
        is_ready: deployment["status"]["readyReplicas"].as_u64() > Some(0),
        is_flink: group == GROUP,
        // A release's own chart tags its image with a commit, and a private build's tag can be any number.
        version: Version::parse(tag)
            .filter(|version| version.0 == 1)
            .or_else(|| Version::parse(label("version")?)),
    })
}
