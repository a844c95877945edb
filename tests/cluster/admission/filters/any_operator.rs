//! A resource of another operator, guarded by a few lines of configuration.

use serde_json::{Value, json};
use weir_lab::{Reply, object};

use super::trial::register_stopped_weir;
use super::{CUSTOM_API, PLANE, weir};

/// A Widget or Gadget at generation 2, with a status in which every guarded field is set.
fn synced(kind: &str, namespace: &str) -> Value {
    let (api, resource) = (PLANE.admin(), object(CUSTOM_API, kind, namespace, "synced"));
    api.create(&resource).ok();
    api.merge_patch(&resource, &json!({"spec": {"size": 2}}))
        .ok();
    let status = json!({
        "observedGeneration": 2,
        "progress": {"rows-done": 10},
        "lastSync": "2026-03-01T10:00:05Z",
        "endpoint": {"url": "https://a.example"},
        "in": ["a"],
    });
    patch_status(&resource, status).ok()
}

fn patch_status(resource: &Value, status: Value) -> Reply {
    PLANE
        .admin()
        .status()
        .merge_patch(resource, &json!({"status": status}))
}

#[track_caller]
fn assert_refused(reply: &Reply, rule: &str, what: &str) {
    assert!(
        reply.code == 409 && reply.message().contains(rule) && reply.message().contains(what),
        "not {what:?}: {reply}"
    );
}

/// Correct writes to a new Widget, none of which may be refused or warned about.
fn write_correctly(namespace: &str) {
    let widget = synced("Widget", namespace);
    for status in [
        json!({"progress": {"rows-done": 10.5}}),
        json!({"progress": {"rows-done": 100}}),
        json!({"progress": null}),
        json!({"lastSync": "2026-03-01T10:00:05.250Z"}),
        json!({"lastSync": "2026-03-01T09:30:00-01:00"}),
        json!({"lastSync": "2026-03-01T10:30:00Z"}),
        json!({"endpoint": {"url": "https://b.example"}}),
        // A restore from a backup, and the operator's first pass after it.
        json!({"observedGeneration": 40}),
        json!({"observedGeneration": 2}),
    ] {
        let reply = patch_status(&widget, status.clone());
        assert!(
            reply.is_ok() && reply.warnings.is_empty(),
            "{status}: {reply}"
        );
    }
}

#[test]
fn a_configured_field_may_not_fall_or_be_cleared() {
    let (weir, namespace) = (weir("").start(), PLANE.namespace("custom"));
    weir.register(&PLANE, &namespace);
    let widget = synced("Widget", &namespace);
    for (status, what) in [
        (
            json!({"observedGeneration": 1}),
            "lowers observedGeneration from 2 to 1",
        ),
        (
            json!({"progress": {"rows-done": 9.5}}),
            "lowers progress.rows-done from 10 to 9.5",
        ),
        (
            json!({"lastSync": "2026-03-01T11:00:00+02:00"}),
            "lowers lastSync",
        ),
        (json!({"endpoint": null}), "clears endpoint.url"),
        (json!({"endpoint": {"url": ""}}), "clears endpoint.url"),
        (json!({"in": []}), "clears in"),
    ] {
        assert_refused(&patch_status(&widget, status), "stale-status", what);
    }
    assert_eq!(PLANE.admin().get(&widget).ok(), widget);
}

#[test]
fn a_group_and_a_resource_alone_guard_the_observed_generation_and_the_version() {
    let (weir, namespace) = (weir("").start(), PLANE.namespace("custom"));
    weir.register(&PLANE, &namespace);
    let gadget = synced("Gadget", &namespace);
    assert_refused(
        &patch_status(&gadget, json!({"observedGeneration": 1})),
        "stale-status",
        "lowers observedGeneration",
    );
    patch_status(
        &gadget,
        json!({"progress": {"rows-done": 1}, "endpoint": null}),
    )
    .ok();
    assert_refused(
        &PLANE.admin().status().put(&gadget),
        "stale-version",
        "progress.rows-done",
    );
}

#[test]
fn correct_writes_are_allowed_when_the_filters_are_off_and_all_reach_the_audit_log() {
    let (weir, namespace) = (
        weir("registration: {filters: false}").start(),
        PLANE.namespace("custom"),
    );
    assert!(
        !json!(weir.webhook_configurations())
            .to_string()
            .contains("matchConditions")
    );
    weir.register(&PLANE, &namespace);
    write_correctly(&namespace);
    weir.terminate();
    assert!(
        weir.audit_records()
            .iter()
            .filter(|record| record["rule"] == "stale-status")
            .count()
            >= 10
    );
}

#[test]
fn correct_writes_do_not_need_weir() {
    let namespace = PLANE.namespace("custom");
    let _stopped = register_stopped_weir(&namespace);
    write_correctly(&namespace);
}
