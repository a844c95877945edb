use serde_json::{Value, json};
use weir_lab::{Api, Reply, fixtures, object, run, text};

use crate::guarded::{Guarded, NO_FILTERS, changed, passed, refused, says, warned};

const RULE: &str = "stale-status";
const OBSERVED: &str = "/status/observedGeneration";
const RECONCILED: &str = "/status/reconciliationStatus/lastReconciledSpec";
const STABLE: &str = "/status/reconciliationStatus/lastStableSpec";
const TIMESTAMP: &str = "/status/reconciliationStatus/reconciliationTimestamp";

/// The same change of one field, sent in each of the four ways. A null removes the field.
fn in_every_way(writer: &Api, stored: &Value, pointer: &str, value: &Value) -> [Reply; 4] {
    let wanted = changed(stored, pointer, value.clone());
    let merge = pointer
        .rsplit('/')
        .filter(|key| !key.is_empty())
        .fold(value.clone(), |inner, key| json!({key: inner}));
    let operation = json!([{"op": if value.is_null() { "remove" } else { "replace" }, "path": pointer, "value": value}]);
    [
        writer.put(&wanted),
        writer.merge_patch(stored, &merge),
        writer.json_patch(stored, &operation),
        writer.apply(&applied(&wanted)),
    ]
}

fn applied(resource: &Value) -> Value {
    let part = |pointer| text(resource, pointer);
    let bare = object(
        part("/apiVersion"),
        part("/kind"),
        part("/metadata/namespace"),
        part("/metadata/name"),
    );
    changed(&bare, "/status", resource["status"].clone())
}

/// At generation 2, with a status that `ci` alone owns, so that its apply can remove fields.
fn upgraded(guarded: &Guarded, resource: &Value) -> Value {
    guarded.api.create(resource).ok();
    let mut stored = guarded
        .api
        .merge_patch(resource, &json!({"spec": {"restartNonce": 1}}))
        .ok();
    stored["status"] = fixtures::deployed_status(&stored);
    guarded
        .api
        .manager("ci")
        .status()
        .apply(&applied(&stored))
        .ok()
}

#[test]
fn a_write_that_takes_the_status_back_is_refused_however_it_is_sent() {
    let guarded = Guarded::new("");
    let writer = guarded.api.as_user("ci").manager("ci").status();
    let namespace = &guarded.namespace;
    for resource in [
        fixtures::application(namespace, "orders"),
        fixtures::session_job(namespace, "payments", "etl"),
    ] {
        let stored = upgraded(&guarded, &resource);
        for (pointer, value, breach) in [
            (
                OBSERVED,
                json!(1),
                "lowers observedGeneration from 2 to 1 (S1)",
            ),
            (OBSERVED, Value::Null, "(S1)"),
            (RECONCILED, Value::Null, "(S3)"),
            (STABLE, Value::Null, "(S4)"),
            (STABLE, json!(""), "(S4)"),
            (TIMESTAMP, Value::Null, "(S5)"),
            (TIMESTAMP, json!(0), "(S5)"),
        ] {
            for reply in in_every_way(&writer, &stored, pointer, &value) {
                says(&refused(&reply, RULE), &[breach]);
            }
        }
        assert_eq!(guarded.api.get(&stored).ok(), stored);
    }
}

#[test]
fn only_the_operator_may_not_run_ahead_of_the_generation() {
    let guarded = Guarded::new("staleStatus: {refuseOperatorInCharge: true}");
    let stored = guarded.application("orders");

    for reply in in_every_way(&guarded.operator(), &stored, OBSERVED, &json!(5)) {
        says(
            &refused(&reply, RULE),
            &["past the object's generation 1 (S2)"],
        );
    }
    passed(
        guarded
            .api
            .as_user("backup")
            .status()
            .put(&changed(&stored, OBSERVED, json!(5))),
    );
}

#[test]
fn a_restored_object_may_lower_its_observed_generation() {
    let guarded = Guarded::new(NO_FILTERS);
    let restored = passed(guarded.api.status().put(&changed(
        &guarded.application("orders"),
        OBSERVED,
        json!(5),
    )));

    let touched = passed(guarded.operator().put(&changed(
        &restored,
        "/status/jobStatus/state",
        "RECONCILING".into(),
    )));
    passed(
        guarded
            .operator()
            .put(&changed(&touched, OBSERVED, json!(1))),
    );
}

#[test]
fn the_operator_may_lower_a_restored_number_that_the_generation_has_caught_up_with() {
    let guarded = Guarded::new(NO_FILTERS);
    let (api, manager) = (&guarded.api, "fabric8-kubernetes-client");
    let operator = api
        .as_user(fixtures::FLINK_OPERATOR)
        .manager(manager)
        .status();
    let restore = |name, tool: &str, reconciled: i64| {
        let mut backup = api
            .create(&fixtures::application(&guarded.namespace, name))
            .ok();
        backup["status"] = fixtures::deployed_status(&backup);
        let backup = changed(
            &changed(&backup, OBSERVED, json!(2)),
            TIMESTAMP,
            json!(reconciled),
        );
        passed(api.manager(tool).status().put(&backup))
    };
    let (long_ago, now) = (
        1_750_000_000_000,
        jiff::Timestamp::now().as_millisecond() + 60_000,
    );
    let mut with_old_managers = restore("with-old-managers", manager, long_ago);
    for entry in with_old_managers["metadata"]["managedFields"]
        .as_array_mut()
        .unwrap()
    {
        entry["time"] = "2025-06-15T00:00:00Z".into();
    }
    // The API server ignores a change of those times alone.
    with_old_managers["metadata"]["labels"] = json!({"restored": "yes"});
    let objects = [
        restore("restored", "backup", long_ago),
        api.put(&with_old_managers).ok(),
        restore("written-by-the-operator", manager, long_ago),
        restore("written-for-this-object", "backup", now),
    ];
    // The times in managedFields are whole seconds.
    std::thread::sleep(std::time::Duration::from_millis(1100));
    let [restored, with_old_managers, operators_own, no_backup] = objects.map(|object| {
        let edit = json!({"spec": {"restartNonce": 1}});
        changed(&api.merge_patch(&object, &edit).ok(), OBSERVED, json!(1))
    });

    refused(&api.manager("script").status().put(&restored), RULE);
    let older = changed(&restored, TIMESTAMP, json!(1));
    warned(&operator.dry_run().put(&older), RULE);
    warned(&operator.put(&operators_own), RULE);
    warned(&operator.put(&no_backup), RULE);
    passed(operator.put(&restored));
    passed(operator.put(&with_old_managers));
}

#[test]
fn what_only_looks_like_going_back_is_admitted() {
    let guarded = Guarded::new(NO_FILTERS);
    let mut stored = guarded.application("orders");
    for (pointer, value) in [
        (TIMESTAMP, json!(1)),
        ("/status/jobStatus/state", json!("FINISHED")),
        ("/status/jobStatus/state", json!("RUNNING")),
        ("/status/jobStatus/jobId", Value::Null),
        // A first deployment that failed.
        (RECONCILED, Value::Null),
    ] {
        stored = passed(guarded.api.status().put(&changed(&stored, pointer, value)));
    }
}

#[test]
fn any_write_to_a_terminating_object_is_admitted() {
    let guarded = Guarded::new(NO_FILTERS);
    let application = guarded.upgrade(&guarded.application("orders"));
    guarded.api.delete(&application).ok();

    passed(guarded.api.status().put(&changed(
        &guarded.api.get(&application).ok(),
        "/status",
        Value::Null,
    )));
}

#[test]
fn the_operator_in_charge_is_warned_and_the_overwritten_status_is_kept() {
    let guarded = Guarded::new("");
    let stored = guarded.upgrade(&guarded.application("orders"));

    let reply = guarded
        .operator()
        .put(&changed(&stored, OBSERVED, json!(1)));

    says(&warned(&reply, RULE), &["(S1)", "would wedge it"]);
    assert_eq!(reply.body["status"]["observedGeneration"], 1);
    let record = guarded
        .weir
        .audit_record(|record| record["verdict"] == "warned");
    assert_eq!(
        (
            &record["sparedBy"],
            &record["overwrittenStatus"]["observedGeneration"]
        ),
        (&json!("operator"), &json!(2))
    );
    says(
        &guarded.event(&stored, "StaleStatus", 1),
        &["lowers observedGeneration", "restart the operator"],
    );
}

#[test]
fn the_command_in_a_refusal_gets_past_it_and_keeps_other_overrides() {
    let guarded = Guarded::new("");
    let stored = guarded.annotate(
        &guarded.upgrade(&guarded.application("orders")),
        "weir.dev/override",
        " Blocked-Delete ",
    );
    let lower = || {
        guarded
            .api
            .status()
            .merge_patch(&stored, &json!({"status": {"observedGeneration": 1}}))
    };
    let message = refused(&lower(), RULE);

    run(guarded
        .plane
        .command("sh")
        .args(["-c", message.lines().last().unwrap()]))
    .ok();

    let reply = lower();
    says(&warned(&reply, RULE), &["weir.dev/override names the rule"]);
    assert_eq!(
        reply.body["metadata"]["annotations"]["weir.dev/override"],
        "stale-status,blocked-delete"
    );
}

#[test]
fn a_write_cannot_bring_its_own_override() {
    let guarded = Guarded::new("");
    let stored = guarded.upgrade(&guarded.application("orders"));
    let patch = json!({"metadata": {"annotations": {"weir.dev/override": RULE}}, "status": {"observedGeneration": 1}});

    refused(&guarded.api.status().merge_patch(&stored, &patch), RULE);
}

#[test]
fn a_namespaces_mode_wins_over_the_clusters() {
    let guarded = Guarded::with(|weir, namespace| {
        weir.config(&format!("modes: {{default: warn}}\nnamespaces: {{{namespace}: {{modes: {{stale-status: enforce}}}}}}"))
    });
    let other = guarded.plane.namespace("other");
    guarded.weir.register(guarded.plane, &other);
    let lower = |namespace: &str| {
        let stored = guarded.upgrade(&fixtures::deploy(
            &guarded.api,
            &fixtures::application(namespace, "orders"),
        ));
        guarded
            .api
            .status()
            .put(&changed(&stored, OBSERVED, json!(1)))
    };

    refused(&lower(&guarded.namespace), RULE);
    says(&warned(&lower(&other), RULE), &["warn mode"]);
    assert_eq!(
        guarded
            .weir
            .audit_record(|record| record["verdict"] == "warned")["sparedBy"],
        "mode"
    );
}

#[test]
fn a_dry_run_is_judged_and_leaves_no_event() {
    let guarded = Guarded::new("");
    let stored = guarded.upgrade(&guarded.application("orders"));

    refused(
        &guarded
            .api
            .status()
            .dry_run()
            .put(&changed(&stored, OBSERVED, json!(1))),
        RULE,
    );

    let records = guarded.all_records();
    assert_eq!(
        records
            .iter()
            .find(|record| record["verdict"] == "refused")
            .unwrap()["dryRun"],
        true
    );
    assert_eq!(guarded.api.events(&stored, ""), [] as [Value; 0]);
}

/// The API server first tries such a patch on its cached object, which often lacks the edit.
#[test]
fn a_status_patch_straight_after_an_edit_raises_no_alarm() {
    let guarded = Guarded::new("");
    let (application, operator) = (guarded.application("orders"), guarded.operator());

    for nonce in 1..=100 {
        let edit = json!({"spec": {"restartNonce": nonce}});
        let edited = guarded.api.merge_patch(&application, &edit).ok();
        let status = json!({"observedGeneration": edited["metadata"]["generation"]});
        passed(operator.merge_patch(&application, &json!({"status": status})));
    }

    let mut records = guarded.all_records();
    records.retain(|record| record["rule"] == RULE);
    assert!(
        records.iter().all(|record| record["verdict"] == "allowed"),
        "{records:?}"
    );
    assert_eq!(
        guarded.api.events(&application, "StaleStatus"),
        [] as [Value; 0]
    );
    println!("{} of 100 patches met a cache that lagged", records.len());
}
