//! The webhook configurations, derived from the rules' declarations.

use k8s_openapi::ByteString;
use k8s_openapi::api::admissionregistration::v1::{
    MatchCondition, MutatingWebhook, MutatingWebhookConfiguration, RuleWithOperations,
    ServiceReference, ValidatingWebhook, ValidatingWebhookConfiguration, WebhookClientConfig,
};
use k8s_openapi::apimachinery::pkg::apis::meta::v1::{
    LabelSelector, LabelSelectorRequirement, ObjectMeta,
};

use super::catalog::Guarded;
use super::config::Config;
use super::path_secret::PathSecret;
use super::probe;
use crate::policy::core::webhook::{Phase, Subject, Webhook};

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

/// What sets one registered webhook apart from the others.
struct Entry {
    name: String,
    rule: RuleWithOperations,
    condition: Option<MatchCondition>,
    fails_closed: bool,
    /// A later mutating webhook can change a spec, so weir must see the result too.
    sees_specs: bool,
    is_probe: bool,
}

/// The two kinds of webhook have the same fields, and no type in common.
macro_rules! webhook {
    ($kind:ident, $registration:expr, $phase:expr, $entry:expr) => {
        $kind {
            name: $entry.name,
            admission_review_versions: vec!["v1".into()],
            client_config: $registration.client_config($phase),
            rules: Some(vec![$entry.rule]),
            namespace_selector: Some($registration.namespace_selector($entry.is_probe)),
            object_selector: $entry.is_probe.then(|| LabelSelector {
                match_labels: Some([(probe::LABEL.into(), "true".into())].into()),
                match_expressions: None,
            }),
            match_conditions: $entry.condition.map(|condition| vec![condition]),
            failure_policy: Some(
                if $entry.fails_closed {
                    "Fail"
                } else {
                    "Ignore"
                }
                .into(),
            ),
            side_effects: "NoneOnDryRun".into(),
            timeout_seconds: Some($registration.config.registration.timeout_seconds.0),
            ..$kind::default()
        }
    };
}

impl Registration<'_> {
    pub fn validating(&self) -> ValidatingWebhookConfiguration {
        let entries = self.entries(Phase::Validating).into_iter();
        let webhooks =
            entries.map(|entry| webhook!(ValidatingWebhook, self, Phase::Validating, entry));
        ValidatingWebhookConfiguration {
            metadata: metadata(),
            webhooks: Some(webhooks.collect()),
        }
    }

    pub fn mutating(&self) -> MutatingWebhookConfiguration {
        let entries = self.entries(Phase::Mutating).into_iter();
        let webhooks = entries.map(|entry| MutatingWebhook {
            reinvocation_policy: entry.sees_specs.then(|| "IfNeeded".into()),
            ..webhook!(MutatingWebhook, self, Phase::Mutating, entry)
        });
        MutatingWebhookConfiguration {
            metadata: metadata(),
            webhooks: Some(webhooks.collect()),
        }
    }

    fn entries(&self, phase: Phase) -> Vec<Entry> {
        let mut entries: Vec<Entry> = Vec::new();
        let declarations = self.config.rules().map(|rule| rule.declaration());
        for rule in declarations.filter(|rule| !self.config.is_off_everywhere(rule.id)) {
            let webhooks = rule
                .webhooks
                .iter()
                .filter(|webhook| webhook.phase == phase);
            for entry in
                webhooks.flat_map(|webhook| self.expand(webhook, self.config.fails_closed(&rule)))
            {
                // Rules share a webhook. And with no filters to tell them apart, two for the same writes become one.
                let same = |other: &&mut Entry| {
                    other.rule == entry.rule && other.condition == entry.condition
                };
                match entries.iter_mut().find(same) {
                    Some(shared) => shared.fails_closed |= entry.fails_closed,
                    None => entries.push(entry),
                }
            }
        }
        entries.push(probe_entry());
        entries
    }

    /// One entry for each operator whose resources the webhook sees.
    fn expand(&self, webhook: &Webhook, fails_closed: bool) -> Vec<Entry> {
        let strings = |words: &[&str]| Some(words.iter().map(|word| (*word).to_owned()).collect());
        let entry = |operator: &str, group, resources, filter: Option<String>| Entry {
            name: format!("{operator}.{}.weir.dev", webhook.name),
            rule: RuleWithOperations {
                api_groups: strings(&[group]),
                api_versions: strings(&["*"]),
                operations: strings(webhook.operations),
                resources,
                // The default, but left out it shows as drift in a server-side apply of this atomic list.
                scope: Some("*".into()),
            },
            condition: filter
                .filter(|_| self.config.registration.filters)
                .map(|expression| MatchCondition {
                    name: webhook.name.into(),
                    expression,
                }),
            fails_closed,
            sees_specs: matches!(webhook.subject, Subject::Resources { .. }),
            is_probe: false,
        };
        match webhook.subject {
            Subject::Statuses { filter } => Guarded::all(&self.config.stale_status.resources)
                .map(|guarded| {
                    let statuses = guarded
                        .resources()
                        .into_iter()
                        .map(|resource| format!("{resource}/status"));
                    entry(
                        &guarded.name(),
                        guarded.group(),
                        Some(statuses.collect()),
                        Some(filter(guarded)),
                    )
                })
                .collect(),
            Subject::Resources {
                operator,
                group,
                resources,
                filter,
            } => {
                vec![entry(
                    operator,
                    group,
                    strings(resources),
                    filter.map(|filter| filter()),
                )]
            }
        }
    }

    fn client_config(&self, phase: Phase) -> WebhookClientConfig {
        let path = self.path_secret.map_or_else(
            || phase.path().to_owned(),
            |secret| secret.append_to(phase.path()),
        );
        let mut client = WebhookClientConfig {
            ca_bundle: self.ca_bundle.map(|bundle| ByteString(bundle.into())),
            ..WebhookClientConfig::default()
        };
        match self.endpoint.clone() {
            Endpoint::Url(url) => client.url = Some(url + &path),
            Endpoint::Service {
                namespace,
                name,
                port,
            } => {
                client.service = Some(ServiceReference {
                    namespace,
                    name,
                    port: Some(port.into()),
                    path: Some(path),
                });
            }
        }
        client
    }

    fn namespace_selector(&self, is_probe: bool) -> LabelSelector {
        let settings = &self.config.registration;
        let mut exempt = settings.exempt_namespaces.clone();
        if let Endpoint::Service { namespace, .. } = self.endpoint {
            exempt.push(namespace.clone());
        }
        exempt.retain(|name| !is_probe || name != probe::NAMESPACE);
        exempt.sort();
        exempt.dedup();
        let expressions = [("NotIn", exempt), ("In", settings.only_namespaces.clone())]
            .into_iter()
            .filter(|(_, names)| !names.is_empty())
            .map(|(operator, names)| LabelSelectorRequirement {
                key: "kubernetes.io/metadata.name".into(),
                operator: operator.into(),
                values: Some(names),
            });
        LabelSelector {
            match_expressions: Some(expressions.collect()),
            match_labels: None,
        }
    }
}

fn probe_entry() -> Entry {
    let only = |word: &str| Some(vec![word.to_owned()]);
    Entry {
        name: probe::WEBHOOK.into(),
        rule: RuleWithOperations {
            api_groups: only(""),
            api_versions: only("v1"),
            operations: only("CREATE"),
            resources: only("events"),
            scope: Some("*".into()),
        },
        condition: None,
        fails_closed: false,
        sees_specs: false,
        is_probe: true,
    }
}

fn metadata() -> ObjectMeta {
    ObjectMeta {
        name: Some(NAME.into()),
        labels: Some([("app.kubernetes.io/name".into(), NAME.into())].into()),
        ..ObjectMeta::default()
    }
}
