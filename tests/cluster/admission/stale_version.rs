use serde_json::{Value, json};
use weir_lab::{eventually_some, fixtures, text};

use crate::guarded::{Guarded, NO_FILTERS, changed, passed, refused, says};

const RULE: &str = "stale-version";

#[test]
fn the_flink_33108_conflict_shows_the_two_cluster_info_values_and_nothing_else() {
    let guarded = Guarded::new("");
    let with_size = |object: &Value, cpu: &str, memory: &str| {
        changed(
            &changed(object, "/status/clusterInfo/total-cpu", cpu.into()),
            "/status/clusterInfo/total-memory",
            memory.into(),
        )
    };
    let before = guarded
        .operator()
        .put(&with_size(
            &guarded.application("orders"),
            "0.25",
            "1073741824",
        ))
        .ok();
    // In a later second than any other write, or `managedFields` could not tell which came last.
    std::thread::sleep(std::time::Duration::from_millis(1100));
    let stored = guarded
        .api
        .manager("resizer")
        .status()
        .put(&with_size(&before, "0.5", "2147483648"))
        .ok();

    let message = refused(&guarded.operator().put(&before), RULE);

    let entries = stored["metadata"]["managedFields"].as_array().unwrap();
    let time = text(
        entries
            .iter()
            .find(|entry| entry["manager"] == "resizer")
            .unwrap(),
        "/time",
    );
    says(&message, &[&format!("last written by resizer at {time}")]);
    assert_eq!(
        message
            .lines()
            .filter(|line| line.starts_with(' '))
            .map(str::trim)
            .collect::<Vec<_>>(),
        [
            r#"clusterInfo.total-cpu: stored "0.5", sent "0.25""#,
            r#"clusterInfo.total-memory: stored "2147483648", sent "1073741824""#,
        ]
    );
    let record = guarded
        .weir
        .audit_record(|record| record["verdict"] == "refused");
    assert_eq!(
        (&record["rule"], &record["user"], &record["lastWriter"]),
        (
            &json!(RULE),
            &json!(fixtures::FLINK_OPERATOR),
            &json!("resizer")
        )
    );
    assert_eq!(record["differences"].as_array().unwrap().len(), 2);
}

#[test]
fn the_explanation_reaches_the_api_servers_audit_log() {
    let guarded = Guarded::new("");
    let before = guarded.session_job("orders", "etl");
    guarded.upgrade(&before);
    refused(&guarded.operator().put(&before), RULE);

    let annotations = eventually_some("the API server logs the refusal", || {
        let mut entries = guarded.plane.audit_log().into_iter();
        entries
            .find(|entry| {
                entry["objectRef"]["namespace"] == *guarded.namespace
                    && entry["objectRef"]["subresource"] == "status"
                    && entry["responseStatus"]["code"] == 409
            })
            .map(|entry| entry["annotations"].clone())
    });
    assert_eq!(
        annotations["flink.stale-version.weir.dev/verdict"],
        "refused"
    );
    assert_eq!(annotations["flink.stale-version.weir.dev/rule"], RULE);
    says(
        annotations["flink.stale-version.weir.dev/message"]
            .as_str()
            .unwrap(),
        &["observedGeneration: stored 2, sent 1"],
    );
}

#[test]
fn a_conflict_looks_inside_the_recorded_spec_and_hides_its_secrets() {
    let guarded = Guarded::new("");
    let with_secrets = |secret: &str, parallelism: u32| {
        let container =
            json!({"name": "flink-main-container", "env": [{"name": "DB", "value": secret}]});
        json!({"spec": {"job": {"parallelism": parallelism}, "flinkConfiguration": {"s3.secret-key": secret}, "podTemplate": {"spec": {"containers": [container]}}}})
    };
    let application = guarded.application("orders");
    let before = guarded.reconcile(
        &guarded
            .api
            .merge_patch(&application, &with_secrets("hunter2-old", 2))
            .ok(),
    );
    guarded.reconcile(
        &guarded
            .api
            .merge_patch(&application, &with_secrets("hunter2-new", 8))
            .ok(),
    );

    let message = refused(&guarded.operator().put(&before), RULE);

    says(
        &message,
        &[
            "lastReconciledSpec.spec.job.parallelism: stored 8, sent 2",
            "s3.secret-key: stored <hidden>, sent <hidden>",
            "containers[0].env: stored <hidden>",
        ],
    );
    let everything = format!(
        "{message}{:?}{}",
        guarded.all_records(),
        guarded.weir.stderr()
    );
    assert!(!everything.contains("hunter2"), "{everything}");
}

#[test]
fn the_operators_repeat_of_a_stored_status_is_absorbed() {
    let guarded = Guarded::new("");
    for resource in [
        guarded.application("orders"),
        guarded.session_job("payments", "etl"),
    ] {
        let written = guarded
            .operator()
            .put(&changed(
                &resource,
                "/status/jobStatus/state",
                "RESTARTING".into(),
            ))
            .ok();
        let stored = guarded.annotate(&written, "team", "data");

        assert_eq!(passed(guarded.operator().put(&written)), stored);

        assert_eq!(guarded.api.get(&resource).ok(), stored);
        let record = guarded.weir.audit_record(|record| {
            record["rule"] == RULE && record["name"] == resource["metadata"]["name"]
        });
        assert_eq!(record["verdict"], "patched");
    }
}

#[test]
fn nobody_elses_repeat_is_absorbed() {
    let guarded = Guarded::new("");
    let before = guarded.application("orders");
    guarded.annotate(&before, "team", "data");

    says(
        &refused(&guarded.api.as_user("ci").status().put(&before), RULE),
        &["The status that was sent is the stored one"],
    );
}

#[test]
fn no_mode_admits_an_old_version() {
    for (mode, warns) in [("warn", true), ("off", false)] {
        let guarded = Guarded::new(&format!("modes: {{stale-version: {mode}}}"));
        let before = guarded.application("orders");
        guarded.upgrade(&before);

        let reply = guarded.operator().put(&before);

        assert_eq!(reply.code, 409);
        says(reply.message(), &["the object has been modified"]);
        assert_eq!(
            reply
                .warnings
                .iter()
                .any(|line| line.contains("observedGeneration: stored 2, sent 1")),
            warns,
            "{reply}"
        );
    }
}

#[test]
fn two_thousand_correct_writes_in_a_row_get_no_refusal() {
    let guarded = Guarded::new(NO_FILTERS);
    let mut application = guarded.application("orders");
    let writer = guarded.api.as_user("ci").status();

    for count in 0..2000 {
        application = passed(writer.put(&changed(
            &application,
            "/status/clusterInfo/count",
            count.to_string().into(),
        )));
    }

    let records: Vec<_> = guarded
        .all_records()
        .into_iter()
        .filter(|record| record["user"] == "ci")
        .collect();
    assert!(
        records.len() >= 4000,
        "both webhooks saw every write, not {}",
        records.len()
    );
    assert!(records.iter().all(|record| record["verdict"] == "allowed"));
}

#[test]
fn in_warn_mode_only_a_conflict_that_weirs_annotation_caused_is_absorbed() {
    let guarded = Guarded::new("modes: {default: warn}");
    let before = guarded.application("orders");

    let stored = guarded.annotate(&before, "weir.dev/crash-loop", "OOMKilled");
    assert_eq!(passed(guarded.operator().put(&before)), stored);

    guarded.annotate(&before, "team", "data");
    let reply = guarded.operator().put(&stored);
    assert_eq!(reply.code, 409);
    says(&reply.warnings.concat(), &[RULE]);
}
