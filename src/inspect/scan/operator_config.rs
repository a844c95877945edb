//! The Flink operator's ConfigMap: reads the one that is configured, or finds the value to set.

use k8s_openapi::api::core::v1::ConfigMap;
use kube::Client;
use serde_json::Value;

use super::reader::{Reader, built_in, items, text};
use super::report::{Check, Report, Subject};
use crate::cluster::operator_config::{lack_of_proof, read};
use crate::policy::core::json::Node;
use crate::policy::engine::config::Config;
use crate::policy::flink::model::config_map::{STOCK_NAME, UnusableConfigMap};

const WHAT: &str = "specs against the Flink operator's version and defaults";

/// Gives `config` what the ConfigMap says, so that the scan judges as the server does.
pub async fn apply(client: &Client, config: &mut Config, report: &mut Report) {
    let Some(name) = config.flink_operator.config_map_name() else {
        return;
    };
    let subject = Subject::new("ConfigMap", &name.namespace, &name.name);
    let why = match read(client, &config.flink_operator).await {
        Ok(operator) => {
            config.flink_operator = operator;
            return lack_of_proof(&config.flink_operator)
                .map_or((), |why| report.skip(WHAT, format!("{subject}: {why}")));
        }
        Err(error) if error.is::<UnusableConfigMap>() => error.root_cause().to_string(),
        // The server may be allowed what this caller is not.
        Err(error) => return report.skip("the Flink operator's defaults", error),
    };
    let problem =
        format!("flinkOperator.configMap names it, but {why}, so invalid-spec refuses less");
    let remedy = "Set flinkOperator.configMap to the ConfigMap that the operator mounts.";
    report.push(&subject, Check::OperatorConfig.warning(problem, remedy));
}

/// Takes each Flink operator's namespace, with the ConfigMap that it mounts if that is clear.
pub async fn suggest(reader: &Reader, operators: Vec<(&str, Option<&str>)>, report: &mut Report) {
    let mut values = Vec::new();
    for (namespace, mounted) in &operators {
        let has_stock = async || {
            matches!(
                reader.get::<ConfigMap>(namespace, STOCK_NAME).await,
                Ok(Some(_))
            )
        };
        if mounted.is_some() || has_stock().await {
            values.push(format!("{namespace}/{}", mounted.unwrap_or(STOCK_NAME)));
        }
    }
    if operators.is_empty() {
        let label = Some("app.kubernetes.io/name=flink-kubernetes-operator");
        let stock = |object: Node<'_>, _| {
            let Subject {
                namespace, name, ..
            } = Subject::of(object, "ConfigMap");
            (name == STOCK_NAME).then(|| format!("{namespace}/{name}"))
        };
        values = reader
            .list(built_in::<ConfigMap>(), None, label, stock)
            .await
            .unwrap_or_default();
    }
    if !values.is_empty() {
        let advice = format!(
            "set flinkOperator.configMap: {} in weir's configuration",
            values.join(" or ")
        );
        report.skip(WHAT, advice);
    }
}

/// The ConfigMap that an operator's Deployment takes its configuration from.
pub fn mounted_by(deployment: &Value) -> Option<String> {
    let holds_configuration = |volume: &&Value| {
        let mut files = items(volume, "/configMap/items")
            .iter()
            .map(|item| text(item, "/path"));
        text(volume, "/name").starts_with(STOCK_NAME)
            || files.any(|file| ["flink-conf.yaml", "config.yaml"].contains(&file))
    };
    let volume = items(deployment, "/spec/template/spec/volumes")
        .iter()
        .find(holds_configuration)?;
    volume["configMap"]["name"].as_str().map(String::from)
}
