use serde_json::{Value, json};
use weir_lab::fixtures::{self, FLINK_OPERATOR};

use super::checked::{
    check, edit, edit_under, gist, live, results, secretly_adaptive, status_taken_back, with,
};

const REFUSED: &str = "UPDATE status: refused stale-status";

fn orders() -> Value {
    live(&fixtures::application("team-a", "orders"))
}

#[test]
fn a_single_manifest_is_a_create_and_shows_its_patch() {
    let printed = check(
        &[("a.json", secretly_adaptive("team-a").to_string())],
        &["a.json"],
    )
    .ok();
    assert!(
        printed.starts_with("patched  CREATE of flinkdeployment/orders in team-a (a.json)\n"),
        "{printed}"
    );
    let pin =
        r#"{"op":"add","path":"/spec/flinkConfiguration/jobmanager.scheduler","value":"Adaptive"}"#;
    assert!(printed.contains(pin), "{printed}");
    assert!(printed.ends_with("1 write: 1 patched.\n"), "{printed}");
}

#[test]
fn a_changed_status_is_a_status_write() {
    let results = edit(&orders(), &status_taken_back(&orders()), &[]);
    assert_eq!(gist(&results), [REFUSED]);
    assert_eq!(
        results[0]["differences"],
        json!([{"field": "observedGeneration", "stored": "5", "sent": "1"}])
    );
}

#[test]
fn a_manifest_without_a_status_does_not_clear_the_stored_one() {
    let mut next = with(
        &fixtures::application("", "orders"),
        json!({"spec": {"image": "flink:1.20.5"}}),
    );
    next["metadata"] = json!({"name": "orders"});
    let results = edit(&orders(), &next, &[]);
    assert_eq!(gist(&results), ["UPDATE: patched adaptive-scheduler"]);
    assert_eq!(results[0]["namespace"], "team-a");
}

#[test]
fn a_change_to_spec_and_status_is_two_writes() {
    let both = with(
        &status_taken_back(&orders()),
        json!({"spec": {"image": "flink:1.20.5"}}),
    );
    assert_eq!(
        gist(&edit(&orders(), &both, &[])),
        ["UPDATE: patched adaptive-scheduler", REFUSED]
    );
}

#[test]
fn a_later_copy_of_a_healthy_object_is_not_refused() {
    let later = with(
        &orders(),
        json!({
            "metadata": {"resourceVersion": "120", "generation": 8},
            "spec": {"image": "flink:1.20.5"},
            "status": {"observedGeneration": 8},
        }),
    );
    assert_eq!(
        gist(&edit(&orders(), &later, &[]))[1],
        "UPDATE status: allowed stale-status"
    );
}

#[test]
fn an_old_version_is_refused_in_the_mutating_phase_even_if_typed_as_a_number() {
    for version in [json!("80"), json!(80)] {
        let stale = with(
            &status_taken_back(&orders()),
            json!({"metadata": {"resourceVersion": version}}),
        );
        assert_eq!(
            gist(&edit(&orders(), &stale, &[])),
            ["UPDATE status: refused stale-version"]
        );
    }
}

#[test]
fn an_old_version_that_weir_lets_through_is_still_said_to_conflict() {
    let stale = with(
        &status_taken_back(&orders()),
        json!({"metadata": {"resourceVersion": "80"}}),
    );
    let results = edit_under("modes: {stale-version: warn}", &orders(), &stale, &[]);
    assert_eq!(gist(&results), ["UPDATE status: warned stale-version"]);
    assert_eq!(results[0]["conflicts"], true);
}

#[test]
fn the_verdict_depends_on_who_writes() {
    let results = edit(
        &orders(),
        &status_taken_back(&orders()),
        &["--as", FLINK_OPERATOR],
    );
    assert_eq!(gist(&results), ["UPDATE status: warned stale-status"]);
    assert_eq!(results[0]["sparedBy"], "operator");
    assert_eq!(
        results[0]["needs"],
        json!(["whether the operator's pod is still in charge"])
    );
}

#[test]
fn modes_and_the_registrations_namespaces_apply() {
    for (config, expected) in [
        (
            "namespaces: {team-a: {modes: {default: warn}}}",
            "UPDATE status: warned stale-status",
        ),
        ("modes: {default: 'off'}", "UPDATE status: allowed"),
        (
            "registration: {exemptNamespaces: [team-a]}",
            "UPDATE status: allowed",
        ),
        (
            "registration: {onlyNamespaces: [team-b]}",
            "UPDATE status: allowed",
        ),
        ("registration: {onlyNamespaces: [team-a]}", REFUSED),
    ] {
        assert_eq!(
            gist(&edit_under(
                config,
                &orders(),
                &status_taken_back(&orders()),
                &[]
            )),
            [expected],
            "{config}"
        );
    }
}

#[test]
fn it_says_which_facts_only_a_cluster_could_supply() {
    let files = [
        (
            "cluster",
            live(&fixtures::session_cluster("team-a", "analytics")).to_string(),
        ),
        (
            "job",
            fixtures::session_job("team-a", "clicks", "reports").to_string(),
        ),
    ];
    let args = ["job", "--delete", "cluster"];
    assert_eq!(
        gist(&results(&files, &args)),
        [
            "CREATE: warned invalid-spec",
            "DELETE: warned blocked-delete"
        ]
    );
    let printed = check(&files, &args).ok();
    for need in [
        "whether session cluster reports is being deleted",
        "which FlinkSessionJobs name analytics",
    ] {
        assert!(
            printed.contains(&format!("Only a cluster could tell {need}")),
            "{printed}"
        );
    }
}

fn custom(kind: &str) -> Value {
    json!({
        "apiVersion": "example.org/v1", "kind": kind,
        "metadata": {"name": "a", "generation": 5}, "status": {"observedGeneration": 5},
    })
}

#[test]
fn kinds_map_to_configured_resources() {
    for (kind, resource) in [
        ("Widget", "widgets"),
        ("Policy", "policies"),
        ("Gateway", "gateways"),
        ("Class", "classes"),
    ] {
        let config =
            format!("staleStatus: {{resources: [{{group: example.org, resource: {resource}}}]}}");
        let (old, new) = (custom(kind), status_taken_back(&custom(kind)));
        assert_eq!(
            gist(&edit_under(&config, &old, &new, &[])),
            [REFUSED],
            "{kind}"
        );
        assert!(edit(&old, &new, &[]).is_empty());
    }
}

#[test]
fn an_irregular_plural_is_taken_from_a_crd_among_the_inputs() {
    let crd = json!({
        "apiVersion": "apiextensions.k8s.io/v1", "kind": "CustomResourceDefinition",
        "spec": {"group": "example.org", "names": {"kind": "Index", "plural": "indices"}},
    });
    let config = "staleStatus: {resources: [{group: example.org, resource: indices}]}";
    let new = json!([crd, status_taken_back(&custom("Index"))]);
    assert_eq!(
        gist(&edit_under(config, &custom("Index"), &new, &[])),
        [REFUSED]
    );
}

#[test]
fn no_secret_is_printed_in_a_difference_or_a_patch() {
    let secret = json!({"spec": {"flinkConfiguration": {"s3.secret-key": "hunter2"}}});
    let applied = json!({"metadata": {"annotations": {"kubectl.kubernetes.io/last-applied-configuration": secret.to_string()}}});
    let old = live(&with(
        &with(&fixtures::application("team-a", "orders"), secret),
        applied,
    ));
    let repeat = with(&old, json!({"metadata": {"resourceVersion": "80"}}));
    let absorbed = edit(&old, &repeat, &["--as", FLINK_OPERATOR]);
    assert_eq!(gist(&absorbed), ["UPDATE status: patched stale-version"]);
    assert_eq!(
        absorbed[0]["patch"],
        json!([{"op": "replace", "path": "/metadata", "value": "<hidden>"}])
    );

    let rewritten = status_taken_back(&old)
        .to_string()
        .replace("hunter2", "hunter3");
    for new in [repeat.to_string(), rewritten] {
        for format in ["text", "json"] {
            let files = [("old", old.to_string()), ("new", new.clone())];
            let printed = check(
                &files,
                &["--old", "old", "new", "--as", FLINK_OPERATOR, "-o", format],
            )
            .ok();
            assert!(
                printed.contains("stale-") && !printed.contains("hunter"),
                "{printed}"
            );
        }
    }
}

#[test]
fn control_characters_are_shown_as_escapes() {
    let hostile = "a\u{1b}[2J\u{9b}\u{202e}";
    let old = with(
        &orders(),
        json!({"metadata": {"name": hostile, "namespace": hostile}}),
    );
    let new = with(
        &status_taken_back(&old),
        json!({"status": {hostile: hostile}}),
    );
    let other = json!({"apiVersion": format!("{hostile}/v1"), "kind": "Other"});
    let files = [
        ("old", old.to_string()),
        (hostile, json!([new, other]).to_string()),
    ];
    for format in ["text", "json"] {
        let output = check(
            &files,
            &["--old", "old", hostile, "--as", hostile, "-o", format],
        );
        assert_eq!(output.code, 1, "{output}");
        assert!(
            !output
                .to_string()
                .contains(['\u{1b}', '\u{9b}', '\u{202e}']),
            "{output:?}"
        );
    }
}
