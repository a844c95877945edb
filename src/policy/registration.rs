//! The webhook configurations, derived from the rules' declarations.

use k8s_openapi::ByteString;
use serde_json::{Value, json};

use crate::policy::config::{Config, FailurePolicy};
use crate::policy::operators::{Guarded, flink};
use crate::policy::path_secret::PathSecret;
use crate::policy::rules::catalog::{Declaration, Phase, RULES, Subject};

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

/// The resources that one webhook sees.
struct Scope<'a> {
    name: String,
    group: &'a str,
    resources: Vec<String>,
    filter: Option<String>,
}

impl Registration<'_> {
    pub fn configurations(&self) -> [Value; 2] {
        [
            (Phase::Validating, "ValidatingWebhookConfiguration"),
            (Phase::Mutating, "MutatingWebhookConfiguration"),
        ]
        .map(|(phase, kind)| {
            let rules = RULES
                .iter()
                .filter(|rule| rule.phase == phase && !self.config.is_off_everywhere(rule.id));
            let webhooks: Vec<_> = rules
                .flat_map(|rule| {
                    self.scopes(rule)
                        .into_iter()
                        .map(|scope| self.webhook(rule, scope))
                })
                .collect();
            json!({
                "apiVersion": "admissionregistration.k8s.io/v1",
                "kind": kind,
                "metadata": {"name": NAME, "labels": {"app.kubernetes.io/name": NAME}},
                "webhooks": webhooks,
            })
        })
    }

    fn scopes(&self, rule: &Declaration) -> Vec<Scope<'_>> {
        match rule.subject {
            Subject::Statuses { filter } => Guarded::all(&self.config.stale_status.resources)
                .map(|guarded| Scope {
                    name: guarded.name(),
                    group: guarded.group(),
                    resources: guarded
                        .resources()
                        .iter()
                        .map(|resource| format!("{resource}/status"))
                        .collect(),
                    filter: Some(filter(guarded)),
                })
                .collect(),
            Subject::Flink { resource, filter } => vec![Scope {
                name: "flink".to_owned(),
                group: flink::GROUP,
                resources: vec![resource.to_owned()],
                filter: filter.map(|filter| filter()),
            }],
        }
    }

    fn webhook(&self, rule: &Declaration, scope: Scope<'_>) -> Value {
        let settings = &self.config.registration;
        let fails = rule.may_fail_closed
            && settings.failure_policy.get(rule.id) == Some(FailurePolicy::Fail);
        let mut webhook = json!({
            "name": format!("{}.{}.weir.dev", scope.name, rule.id),
            "admissionReviewVersions": ["v1"],
            "clientConfig": self.client_config(rule.phase),
            "rules": [{
                "apiGroups": [scope.group],
                "apiVersions": ["*"],
                "operations": rule.operations,
                "resources": scope.resources,
                // The default, but left out it shows as drift in a server-side apply of this atomic list.
                "scope": "*",
            }],
            "namespaceSelector": self.namespace_selector(),
            "failurePolicy": if fails { "Fail" } else { "Ignore" },
            "sideEffects": "NoneOnDryRun",
            "timeoutSeconds": settings.timeout_seconds.0,
        });
        if let Some(filter) = scope.filter.filter(|_| settings.filters) {
            webhook["matchConditions"] = json!([{"name": rule.id.name(), "expression": filter}]);
        }
        webhook
    }

    fn client_config(&self, phase: Phase) -> Value {
        let path = self.path_secret.map_or_else(
            || phase.path().to_owned(),
            |secret| secret.append_to(phase.path()),
        );
        let mut client = match self.endpoint {
            Endpoint::Url(url) => json!({"url": format!("{url}{path}")}),
            Endpoint::Service {
                namespace,
                name,
                port,
            } => {
                json!({"service": {"namespace": namespace, "name": name, "port": port, "path": path}})
            }
        };
        if let Some(bundle) = self.ca_bundle {
            client["caBundle"] = json!(ByteString(bundle.into()));
        }
        client
    }

    fn namespace_selector(&self) -> Value {
        let settings = &self.config.registration;
        let mut exempt = settings.exempt_namespaces.clone();
        if let Endpoint::Service { namespace, .. } = self.endpoint {
            exempt.push(namespace.clone());
        }
        exempt.sort();
        exempt.dedup();
        let expressions: Vec<_> = [("NotIn", &exempt), ("In", &settings.only_namespaces)]
            .into_iter()
            .filter(|(_, names)| !names.is_empty())
            .map(|(operator, names)| json!({"key": "kubernetes.io/metadata.name", "operator": operator, "values": names}))
            .collect();
        json!({"matchExpressions": expressions})
    }
}
