//! Gives the configuration what the Flink operators' ConfigMaps say, so that a command judges as the server does.

use kube::Client;

use super::Subject;
use super::installation::Examined;
use crate::cluster::operator_config::read;
use crate::policy::core::diagnostic::{Diagnostic, Severity};
use crate::policy::flink::GROUP;
use crate::policy::flink::model::config_map::UnusableConfigMap;

const WHAT: &str = "specs against the Flink operator's version and defaults";

pub async fn check(client: &Client, namespace: Option<&str>, found: &mut Examined) {
    let Some(operator) = found.config.as_mut().map(|it| &mut it.flink_operator) else {
        return;
    };
    match (read(client, operator).await, operator.config_map_name()) {
        (Ok(read), _) => {
            let lacks = read.lack_of_proof(namespace).join("; ");
            *operator = read;
            let version = format!("{GROUP}/v1beta1");
            if !lacks.is_empty() && client.list_api_group_resources(&version).await.is_ok() {
                found.unchecked.push((WHAT.into(), lacks));
            }
        }
        (Err(error), Some(name)) if error.is::<UnusableConfigMap>() => {
            let why = error.root_cause();
            let what = format!(
                "flinkOperator.configMap names it, but {why}, so invalid-spec refuses less"
            );
            let diagnostic = Diagnostic::new("operator-config", Severity::Warning, what)
                .fix("Set flinkOperator.configMap to the ConfigMap that the operator mounts");
            let subject = Subject::new("ConfigMap", &name.namespace, &name.name);
            found.findings.push((subject, diagnostic));
        }
        // The server may be allowed what this caller is not.
        (Err(error), _) => drop(found.need::<()>("the Flink operator's defaults", Err(error))),
    }
}
