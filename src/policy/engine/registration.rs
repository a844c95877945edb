//! The webhook configurations, derived from the rules' declarations.

use itertools::Itertools;
use k8s_openapi::{
    ByteString,
    api::admissionregistration::v1::{
        MutatingWebhookConfiguration, ValidatingWebhookConfiguration,
    },
};
use serde_json::{Value, json};

use super::{catalog::RULES, config::Config, path_secret::PathSecret, probe};
use crate::policy::core::{Guarded, Phase, Webhook, webhook::Subject};

pub const NAME: &str = "weir";

/// Where the API server finds weir.
#[derive(Clone, Debug)]
pub enum Endpoint {
    Url(String),
    Service {
        namespace: String,
        name: String,
        port: u16,
    },
}

pub struct Registration<'a> {
    pub endpoint: &'a Endpoint,
    pub ca_bundle: Option<&'a str>,
    pub path_secret: Option<&'a PathSecret>,
    pub config: &'a Config,
}

impl Registration<'_> {
    pub fn validating(&self) -> ValidatingWebhookConfiguration {
        self.configuration(Phase::Validating)
    }

    pub fn mutating(&self) -> MutatingWebhookConfiguration {
        self.configuration(Phase::Mutating)
    }

    /// The two kinds have the same fields, and no type in common.
    fn configuration<T: serde::de::DeserializeOwned>(&self, phase: Phase) -> T {
        let mut entries: Vec<Value> = Vec::new();
        for rule in RULES
            .iter()
            .filter(|rule| !self.config.is_off_everywhere(rule.id))
        {
            let webhooks = rule.webhooks.iter().filter(|it| it.phase == phase);
            for entry in webhooks.flat_map(|webhook| self.expand(webhook)) {
                // Rules share a webhook. And with no filters to tell them apart, two for the same writes become one.
                let same = |other: &Value| {
                    ["rules", "matchConditions"]
                        .iter()
                        .all(|key| other[key] == entry[key])
                };
                let at = entries.iter().position(same).unwrap_or(entries.len());
                if at == entries.len() {
                    entries.push(entry);
                }
                if self.config.fails_closed(rule) {
                    entries[at]["failurePolicy"] = "Fail".into();
                }
            }
        }
        let mut probe = self.entry(phase, probe::WEBHOOK, &["CREATE"], "", json!(["events"]));
        probe["rules"][0]["apiVersions"][0] = "v1".into();
        probe["objectSelector"] = json!({"matchLabels": {probe::LABEL: "true"}});
        entries.push(probe);
        let metadata = json!({"name": NAME, "labels": {"app.kubernetes.io/name": NAME}});
        serde_json::from_value(json!({"metadata": metadata, "webhooks": entries}))
            .expect("the fields of a webhook")
    }

    /// One entry for each operator whose resources the webhook sees.
    fn expand(&self, webhook: &Webhook) -> Vec<Value> {
        let entry = |operator: &str, group, resources, filter: String| {
            let name = format!("{operator}.{}.weir.dev", webhook.name);
            let mut entry = self.entry(webhook.phase, &name, webhook.operations, group, resources);
            if self.config.registration.filters {
                entry["matchConditions"] = json!([{"name": webhook.name, "expression": filter}]);
            }
            entry
        };
        match webhook.subject {
            Subject::Statuses(filter) => Guarded::all(&self.config.stale_status.resources)
                .map(|guarded| {
                    let (group, resources) = guarded.group_and_resources();
                    entry(
                        &guarded.name(),
                        group,
                        resources.iter().map(|it| format!("{it}/status")).collect(),
                        filter(guarded),
                    )
                })
                .collect(),
            Subject::Resources {
                operator,
                group,
                resources,
                filter,
            } => {
                let mut entry = entry(operator, group, json!(resources), filter());
                // A later mutating webhook can change a spec, so weir must see the result too.
                entry["reinvocationPolicy"] = "IfNeeded".into();
                vec![entry]
            }
        }
    }

    fn entry(
        &self,
        phase: Phase,
        name: &str,
        operations: &[&str],
        group: &str,
        resources: Value,
    ) -> Value {
        let (settings, is_probe) = (&self.config.registration, name == probe::WEBHOOK);
        let path = self
            .path_secret
            .map_or(phase.path().into(), |secret| secret.append_to(phase.path()));
        let mut exempt = Vec::from_iter(&settings.exempt_namespaces);
        let mut client = match self.endpoint {
            Endpoint::Url(url) => json!({"url": format!("{url}{path}")}),
            Endpoint::Service {
                namespace,
                name,
                port,
            } => {
                exempt.push(namespace);
                json!({"service": {"namespace": namespace, "name": name, "port": port, "path": path}})
            }
        };
        client["caBundle"] = json!(self.ca_bundle.map(|bundle| ByteString(bundle.into())));
        let exempt = exempt
            .into_iter()
            .filter(|it| !is_probe || *it != probe::NAMESPACE)
            .sorted()
            .dedup();
        let selectors = [("NotIn", exempt.cloned().collect()), ("In", settings.only_namespaces.clone())]
            .into_iter()
            .filter(|(_, names)| !names.is_empty())
            .map(|(operator, names)| json!({"key": "kubernetes.io/metadata.name", "operator": operator, "values": names}));
        json!({
            "name": name,
            "admissionReviewVersions": ["v1"],
            "clientConfig": client,
            // The scope is the default, but left out it shows as drift in a server-side apply of this atomic list.
            "rules": [{"apiGroups": [group], "apiVersions": ["*"], "operations": operations, "resources": resources, "scope": "*"}],
            "namespaceSelector": {"matchExpressions": Value::from_iter(selectors)},
            "failurePolicy": "Ignore",
            "sideEffects": "NoneOnDryRun",
            "timeoutSeconds": settings.timeout_seconds.0,
        })
    }
}
