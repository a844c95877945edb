//! The files in `manifests/` that follow from the rule declarations.
//!
//! `UPDATE_MANIFESTS=1 cargo test --test install generated` writes them anew.

use serde_json::{Value, json};
use weir_lab::{text, yaml_documents};

use crate::registrations::printed_by_weir;
use crate::{helm, items, project};

const UPDATE: &str = "UPDATE_MANIFESTS=1 cargo test --test install generated";
const DEEPEST_FIELD: usize = 8;
/// What weir is given, and what the chart's templates look for.
const GROUP: (&str, &str) = ("placeholder-group", "<group>");
const RESOURCE: (&str, &str) = ("placeholder-resource", "<resource>");

/// Each webhook that weir prints when one more resource is configured with `invariants`.
fn entries(invariants: &Value) -> Vec<Value> {
    let mut resource = json!({"group": GROUP.0, "resource": RESOURCE.0, "neverFalls": []});
    json_patch::merge(&mut resource, invariants);
    let config = json!({"registration": {"failurePolicy": {"default": "Fail"}}, "staleStatus": {"resources": [resource]}});
    let mut entries = Vec::new();
    for configuration in printed_by_weir(&config.to_string(), &[]) {
        for webhook in items(&configuration["webhooks"]) {
            let mut fixed = webhook.as_object().unwrap().clone();
            fixed.retain(|key, _| {
                !["clientConfig", "namespaceSelector", "failurePolicy"].contains(&key.as_str())
            });
            let entry = json!({
                "kind": configuration["kind"],
                "rule": text(webhook, "/name").rsplit('.').nth(2),
                "path": webhook["clientConfig"]["service"]["path"],
                "mayFail": webhook["failurePolicy"] == "Fail",
                "webhook": fixed,
            });
            let entry = entry
                .to_string()
                .replace(GROUP.0, GROUP.1)
                .replace(RESOURCE.0, RESOURCE.1);
            entries.push(serde_json::from_str(&entry).unwrap());
        }
    }
    entries
}

/// The filter of the configured resource's `stale-status` webhook.
fn status_filter(entries: &mut [Value]) -> &mut Value {
    let is_it = |entry: &&mut Value| entry["rule"] == "stale-status" && is_for_each_resource(entry);
    &mut entries.iter_mut().find(is_it).unwrap()["webhook"]["matchConditions"][0]["expression"]
}

fn is_for_each_resource(entry: &Value) -> bool {
    text(entry, "/webhook/name").contains(RESOURCE.1)
}

/// The chart holds no CEL of its own: it puts names into what weir printed for placeholders.
fn chart_data() -> Value {
    let mut all = entries(&json!({}));
    let with_no_fields = status_filter(&mut all).as_str().unwrap().to_owned();
    let (before, after) = with_no_fields.rsplit_once("false").unwrap();
    *status_filter(&mut all) = format!("{before}<fields>{after}").into();

    let field_filter = |invariant: &str, path: &str| {
        let whole = status_filter(&mut entries(&json!({invariant: [path]}))).take();
        let rest = whole.as_str().unwrap().strip_prefix(before).unwrap();
        rest.strip_suffix(after).unwrap().to_owned()
    };
    let at_depth = |invariant, depth: usize| {
        let keys: Vec<_> = (0..depth).map(|n| format!("placeholder-key{n}")).collect();
        let filter = field_filter(invariant, &keys.join("."));
        keys.iter().enumerate().fold(filter, |filter, (n, key)| {
            filter.replace(key, &format!("<key{n}>"))
        })
    };
    let pieces = |invariant| {
        json!({
            // It may fall after a restore, so it has a filter of its own.
            "byPath": {"observedGeneration": field_filter(invariant, "observedGeneration")},
            "byDepth": (1..=DEEPEST_FIELD).map(|depth| at_depth(invariant, depth)).collect::<Vec<_>>(),
        })
    };
    let (for_each_resource, built_in): (Vec<_>, Vec<_>) =
        all.into_iter().partition(is_for_each_resource);
    json!({
        "builtIn": built_in,
        "forEachResource": for_each_resource,
        "fieldFilters": {"neverFalls": pieces("neverFalls"), "neverCleared": pieces("neverCleared")},
    })
}

/// Compares objects rather than bytes, since releases of Helm differ in their blank lines.
fn check_or_update(path: &str, yaml: &str) {
    if std::env::var_os("UPDATE_MANIFESTS").is_some() {
        std::fs::write(
            project(path),
            format!("# Generated; do not edit. To update: {UPDATE}\n{yaml}"),
        )
        .unwrap();
    }
    assert!(
        yaml_documents(&crate::read(path)) == yaml_documents(yaml),
        "{path} is out of date. Run: {UPDATE}"
    );
}

#[test]
fn the_charts_webhooks_and_the_plain_manifests_are_up_to_date() {
    check_or_update(
        "manifests/chart/files/webhooks.yaml",
        &serde_saphyr::to_string(&chart_data()).unwrap(),
    );
    let rendered = helm::template("").ok();
    let lines = rendered
        .lines()
        .filter(|line| !line.is_empty() && !line.starts_with("# Source:"));
    check_or_update(
        "manifests/weir.yaml",
        &lines.flat_map(|line| [line, "\n"]).collect::<String>(),
    );
}
