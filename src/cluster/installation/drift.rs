//! How a live registration differs from the one that the configuration calls for.

use std::collections::BTreeSet;

use itertools::Itertools;
use k8s_openapi::api::admissionregistration::v1::ValidatingWebhook;
use k8s_openapi::apimachinery::pkg::apis::meta::v1::LabelSelector;
use serde_json::json;

use super::registered::{Registered, kind};
use crate::policy::core::webhook::Phase;
use crate::policy::engine::config::Config;
use crate::policy::engine::probe;
use crate::policy::engine::registration::{Endpoint, Registration};

/// AKS adds these to each namespaceSelector, to exempt its own namespaces.
const AKS_KEYS: [&str; 2] = ["control-plane", "kubernetes.azure.com/managedby"];

const MISSING: &str = "webhooks missing";

/// What is wrong with one webhook configuration.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Drift {
    pub kind: &'static str,
    /// Whether a rule misses writes for want of a webhook. Otherwise only settings differ.
    pub lacks_webhooks: bool,
    pub what: String,
}

/// `live` are the configurations of one installation.
pub fn drift(live: &[Registered], config: &Config) -> Vec<Drift> {
    let endpoint = match live.iter().find_map(Registered::service) {
        Some(service) => Endpoint::Service {
            namespace: service.namespace,
            name: service.name,
            port: 443,
        },
        None => Endpoint::Url(String::new()),
    };
    let wanted = Registration {
        endpoint: &endpoint,
        ca_bundle: None,
        path_secret: None,
        config,
    };
    let phases = [
        (Phase::Validating, json!(wanted.validating())),
        (Phase::Mutating, json!(wanted.mutating())),
    ];
    let compare = |(phase, mut wanted): (_, serde_json::Value)| {
        let wanted: Vec<_> = serde_json::from_value(wanted["webhooks"].take()).ok()?;
        let (lacks_webhooks, what) = match live.iter().find(|each| each.phase == phase) {
            Some(live) => differences(&live.webhooks, &wanted)?,
            None => (true, absence(phase, config)),
        };
        Some(Drift {
            kind: kind(phase),
            lacks_webhooks,
            what,
        })
    };
    phases.into_iter().filter_map(compare).collect()
}

fn absence(phase: Phase, config: &Config) -> String {
    let rules = config.rules().map(|rule| rule.declaration());
    let rules = rules.filter(|rule| {
        rule.webhooks.iter().any(|webhook| webhook.phase == phase)
            && !config.is_off_everywhere(rule.id)
    });
    match rules.map(|rule| rule.id.name()).join(", ").as_str() {
        "" => "It is missing, so weir's probe fails".into(),
        rules => format!("It is missing, so these rules never run: {rules}"),
    }
}

fn differences(live: &[ValidatingWebhook], wanted: &[ValidatingWebhook]) -> Option<(bool, String)> {
    let named = |name: &str| live.iter().find(|webhook| webhook.name == name);
    let mut faults = Vec::new();
    for wanted in wanted {
        let Some(live) = named(&wanted.name) else {
            faults.push((MISSING, &wanted.name));
            continue;
        };
        // The probe vouches only for its own address.
        let is_probed =
            named(probe::WEBHOOK).is_none_or(|it| it.client_config == live.client_config);
        let checks = [
            (covers(live, wanted), "fewer resources or operations"),
            (
                terms(&live.namespace_selector) == terms(&wanted.namespace_selector),
                "another namespaceSelector",
            ),
            (
                terms(&live.object_selector) == terms(&wanted.object_selector),
                "another objectSelector",
            ),
            (filters(live) == filters(wanted), "other matchConditions"),
            (
                live.failure_policy == wanted.failure_policy,
                "another failurePolicy",
            ),
            (
                live.timeout_seconds >= wanted.timeout_seconds,
                "a shorter timeout",
            ),
            (is_probed, "another clientConfig than the probe's"),
        ];
        let failed = checks.into_iter().filter(|(holds, _)| !holds);
        faults.extend(failed.map(|(_, fault)| (fault, &wanted.name)));
    }
    let lacks_webhooks = faults.iter().any(|(fault, _)| *fault == MISSING);
    let groups = faults.into_iter().into_group_map().into_iter().sorted();
    let what = groups
        .map(|(fault, names)| format!("{fault} ({})", names.iter().join(", ")))
        .join("; ");
    (!what.is_empty()).then(|| {
        let what = format!("It is not what weir's configuration calls for. It has {what}");
        (lacks_webhooks, what)
    })
}

fn covers(live: &ValidatingWebhook, wanted: &ValidatingWebhook) -> bool {
    let has = |list: &Option<Vec<String>>, word: &String, any: &str| {
        list.iter().flatten().any(|it| it == word || it == any)
    };
    let mut writes = wanted.rules.iter().flatten().flat_map(|it| {
        let lists = [
            &it.api_groups,
            &it.api_versions,
            &it.resources,
            &it.operations,
        ];
        lists
            .map(|list| list.iter().flatten())
            .into_iter()
            .multi_cartesian_product()
    });
    writes.all(|write| {
        live.rules.iter().flatten().any(|live| {
            has(&live.api_groups, write[0], "*")
                && has(&live.api_versions, write[1], "*")
                && has(&live.resources, write[2], "*/*")
                && has(&live.operations, write[3], "*")
                && live.scope.as_deref() != Some("Cluster")
        })
    })
}

/// In no order. The API server stores an absent selector as an empty one.
fn terms(selector: &Option<LabelSelector>) -> BTreeSet<(String, String, BTreeSet<String>)> {
    let selector = selector.clone().unwrap_or_default();
    let labels = selector.match_labels.into_iter().flatten();
    let labels = labels.map(|(key, value)| (key, "In".to_owned(), [value].into()));
    let expressions = selector.match_expressions.into_iter().flatten();
    let expressions = expressions
        .filter(|it| !AKS_KEYS.contains(&&*it.key) || matches!(&*it.operator, "In" | "Exists"))
        .map(|it| {
            (
                it.key,
                it.operator,
                it.values.into_iter().flatten().collect(),
            )
        });
    labels.chain(expressions).collect()
}

/// A tool that rewrites YAML may fold the lines.
fn filters(webhook: &ValidatingWebhook) -> BTreeSet<String> {
    let conditions = webhook.match_conditions.iter().flatten();
    conditions
        .map(|it| it.expression.split_whitespace().join(" "))
        .collect()
}
