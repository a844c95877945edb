//! How a live registration differs from the one that the configuration calls for.

use std::collections::BTreeSet;

use itertools::{Itertools, izip};
use k8s_openapi::{
    api::admissionregistration::v1::{RuleWithOperations, ValidatingWebhook},
    apimachinery::pkg::apis::meta::v1::LabelSelector,
};
use serde_json::json;

use super::registered::{PHASES, Registered, kind};
use crate::policy::core::Phase;
use crate::policy::engine::{
    catalog::RULES,
    config::Config,
    probe,
    registration::{Endpoint, Registration},
};

/// AKS adds these to each namespaceSelector, to exempt its own namespaces.
const AKS_KEYS: [&str; 2] = ["control-plane", "kubernetes.azure.com/managedby"];
const MISSING: &str = "webhooks missing";

pub struct Drift {
    pub kind: &'static str,
    /// Otherwise only settings differ.
    pub lacks_webhooks: bool,
    pub what: String,
}

/// `live` are the configurations of one installation.
pub fn drift(live: &[Registered], config: &Config) -> Vec<Drift> {
    let endpoint = &match live.iter().find_map(Registered::service) {
        Some(it) => Endpoint::Service {
            namespace: it.namespace,
            name: it.name,
            port: 443,
        },
        None => Endpoint::Url(String::new()),
    };
    let wanted = Registration {
        endpoint,
        ca_bundle: None,
        path_secret: None,
        config,
    };
    let compare = |(phase, mut wanted): (_, serde_json::Value)| {
        let Some(live) = live.iter().find(|it| it.phase == phase) else {
            return Some(Drift {
                kind: kind(phase),
                lacks_webhooks: true,
                what: absence(phase, config),
            });
        };
        let wanted: Vec<ValidatingWebhook> =
            serde_json::from_value(wanted["webhooks"].take()).ok()?;
        let found = wanted.iter().flat_map(|it| {
            faults(&live.webhooks, it)
                .into_iter()
                .map(|fault| (fault, &*it.name))
        });
        let groups = found.into_group_map();
        let what = groups
            .iter()
            .sorted()
            .map(|(fault, names)| format!("{fault} ({})", names.join(", ")))
            .join("; ");
        (!what.is_empty()).then(|| Drift {
            kind: kind(phase),
            lacks_webhooks: groups.contains_key(MISSING),
            what: format!("It is not what weir's configuration calls for. It has {what}"),
        })
    };
    izip!(
        PHASES,
        [json!(wanted.validating()), json!(wanted.mutating())]
    )
    .filter_map(compare)
    .collect()
}

fn absence(phase: Phase, config: &Config) -> String {
    let rules = RULES.iter().filter(|rule| {
        rule.webhooks.iter().any(|it| it.phase == phase) && !config.is_off_everywhere(rule.id)
    });
    match &*rules.map(|rule| rule.id).join(", ") {
        "" => "It is missing, so weir's probe fails".into(),
        rules => format!("It is missing, so these rules never run: {rules}"),
    }
}

fn faults(all: &[ValidatingWebhook], wanted: &ValidatingWebhook) -> Vec<&'static str> {
    let named = |name: &str| all.iter().find(|it| it.name == name);
    let Some(live) = named(&wanted.name) else {
        return vec![MISSING];
    };
    let ([namespaces, objects, filters], own) = (terms(wanted), terms(live));
    let checks = [
        (covers(live, wanted), "fewer resources or operations"),
        (own[0] == namespaces, "another namespaceSelector"),
        (own[1] == objects, "another objectSelector"),
        (own[2] == filters, "other matchConditions"),
        (
            live.failure_policy == wanted.failure_policy,
            "another failurePolicy",
        ),
        (
            live.timeout_seconds >= wanted.timeout_seconds,
            "a shorter timeout",
        ),
        // The probe vouches only for its own address.
        (
            named(probe::WEBHOOK).is_none_or(|it| it.client_config == live.client_config),
            "another clientConfig than the probe's",
        ),
    ];
    checks.iter().filter(|it| !it.0).map(|it| it.1).collect()
}

fn covers(live: &ValidatingWebhook, wanted: &ValidatingWebhook) -> bool {
    let lists = |it: &RuleWithOperations| {
        [
            &it.api_groups,
            &it.api_versions,
            &it.resources,
            &it.operations,
        ]
        .map(|list| list.clone().unwrap_or_default())
    };
    let mut writes = wanted
        .rules
        .iter()
        .flatten()
        .flat_map(|it| lists(it).into_iter().multi_cartesian_product());
    writes.all(|write| {
        live.rules.iter().flatten().any(|rule| {
            rule.scope.as_deref() != Some("Cluster")
                && izip!(lists(rule), &write, ["*", "*", "*/*", "*"])
                    .all(|(list, word, any)| list.iter().any(|it| it == word || it == any))
        })
    })
}

/// Those of its namespaceSelector, objectSelector and matchConditions, in no order.
fn terms(webhook: &ValidatingWebhook) -> [BTreeSet<String>; 3] {
    let of_selector = |selector: &Option<LabelSelector>| {
        let LabelSelector {
            match_labels,
            match_expressions,
        } = selector.clone().unwrap_or_default();
        let labels = match_labels
            .iter()
            .flatten()
            .map(|(key, value)| format!("{key} In {value}"));
        let expressions = match_expressions
            .iter()
            .flatten()
            .filter(|it| !AKS_KEYS.contains(&&*it.key) || matches!(&*it.operator, "In" | "Exists"))
            .map(|it| {
                format!(
                    "{} {} {}",
                    it.key,
                    it.operator,
                    it.values.iter().flatten().sorted().dedup().join(",")
                )
            });
        labels.chain(expressions).collect()
    };
    // A tool that rewrites YAML may fold the lines.
    let filters = webhook
        .match_conditions
        .iter()
        .flatten()
        .map(|it| it.expression.split_whitespace().join(" "));
    [
        of_selector(&webhook.namespace_selector),
        of_selector(&webhook.object_selector),
        filters.collect(),
    ]
}
