mod twin_walk;

use serde_json::{Value, json};
use weir_lab::fixtures::{application, reconciled_spec};

use crate::policy::core::{
    Facts, Phase,
    annotations::{
        ADAPTIVE_SCHEDULER, ADAPTIVE_SCHEDULER_REASON, ADDED_SCHEDULER, OBSERVED_SCHEDULER,
    },
};
use crate::policy::engine::judge::sample::{decide, deployed, merged, review};

const ARGUMENTS: &str = "kubernetes.jobmanager.entrypoint.args";
const ADAPTIVE_OPTION: &str = "-Djobmanager.scheduler=adaptive";

/// The object as it would be stored. Also checks that a second pass would change nothing.
fn admit_under(config: &str, old: &Value, new: &Value) -> Value {
    let patch_for = |new: &Value| {
        decide(
            Phase::Mutating,
            &review(old, new),
            config,
            &Facts::default(),
        )
        .patch
    };
    let mut stored = new.clone();
    json_patch::patch(&mut stored, &patch_for(new)).unwrap();
    assert_eq!(patch_for(&stored), [], "the mutation is not idempotent");
    stored
}

fn create(spec: Value) -> Value {
    admit_under("", &Value::Null, &with_spec(spec))
}

fn edit(old: &Value, spec: Value) -> Value {
    admit_under("", old, &merged(old, json!({"spec": spec})))
}

fn with_spec(spec: Value) -> Value {
    merged(&application("data", "orders"), json!({"spec": spec}))
}

/// As the API server stores it, and as a patch or an export then sends it.
fn as_stored(object: &Value) -> Value {
    merged(&deployed(object), json!({"metadata": {"generation": 1}}))
}

fn has_key(object: &Value) -> bool {
    object["spec"]["flinkConfiguration"]["jobmanager.scheduler"] == "Adaptive"
}

fn by_arguments() -> Value {
    with_spec(configured(json!({ARGUMENTS: ADAPTIVE_OPTION})))
}

fn running_pinned() -> Value {
    as_stored(&admit_under("", &Value::Null, &by_arguments()))
}

fn configured(keys: Value) -> Value {
    json!({"flinkConfiguration": keys})
}

fn main_container(container: Value) -> Value {
    json!({"podTemplate": {"spec": {"containers": [merged(&json!({"name": "flink-main-container"}), container)]}}})
}

fn annotation<'a>(object: &'a Value, key: &str) -> &'a str {
    object["metadata"]["annotations"][key]
        .as_str()
        .unwrap_or_default()
}

fn is_pinned(object: &Value) -> bool {
    let marked = !annotation(object, ADDED_SCHEDULER).is_empty();
    assert!(!marked || object["spec"]["flinkConfiguration"]["jobmanager.scheduler"] == "Adaptive");
    marked
}

fn running_unpinned() -> Value {
    deployed(&with_spec(configured(json!({ARGUMENTS: ADAPTIVE_OPTION}))))
}

fn observed(object: &Value, answer: &str) -> Value {
    admit_under(
        "",
        object,
        &merged(
            object,
            json!({"metadata": {"annotations": {OBSERVED_SCHEDULER: answer}}}),
        ),
    )
}

#[test]
fn each_kind_of_evidence_gives_its_mark_and_only_proof_is_pinned() {
    let jvm_property = "-Xss1m -Dflink.tests.enable-adaptive-scheduler=false";
    let properties = |value: &str| {
        main_container(json!({"env": [{"name": "FLINK_PROPERTIES", "value": value}]}))
    };
    let mount =
        |path: &str| main_container(json!({"volumeMounts": [{"name": "v", "mountPath": path}]}));
    for (spec, mark, pinned) in [
        (json!({}), "false", false),
        (json!({"flinkConfiguration": null}), "false", false),
        (
            configured(json!({"jobmanager.scheduler": "aDaPtIvE"})),
            "true",
            false,
        ),
        (
            configured(json!({"jobmanager": {"scheduler": "Adaptive"}})),
            "true",
            false,
        ),
        (
            configured(json!({"jobmanager.scheduler": "AdaptiveBatch"})),
            "false",
            false,
        ),
        (
            configured(json!({"jobmanager.scheduler": 7})),
            "unknown",
            false,
        ),
        (
            configured(json!({"scheduler-mode": "REACTIVE", "jobmanager.scheduler": "Default"})),
            "true",
            false,
        ),
        (
            configured(json!({ARGUMENTS: ADAPTIVE_OPTION})),
            "true",
            true,
        ),
        (
            configured(json!({"kubernetes": {"jobmanager.entrypoint": {"args": ADAPTIVE_OPTION}}})),
            "true",
            true,
        ),
        (
            configured(json!({ARGUMENTS: ADAPTIVE_OPTION, "jobmanager.scheduler": "Default"})),
            "true",
            false,
        ),
        (
            configured(
                json!({ARGUMENTS: "-Djobmanager.scheduler=default", "jobmanager.scheduler": "Adaptive"}),
            ),
            "false",
            false,
        ),
        (
            configured(json!({ARGUMENTS: "-Djobmanager.scheduler=$WHICH"})),
            "unknown",
            false,
        ),
        (
            configured(json!({"env.java.opts.jobmanager": jvm_property})),
            "true",
            true,
        ),
        (
            configured(json!({"env.java.opts": jvm_property, "env.java.opts.all": ""})),
            "false",
            false,
        ),
        (
            configured(
                json!({"env.java.opts.all": jvm_property, "jobmanager.scheduler": "Default"}),
            ),
            "false",
            false,
        ),
        (
            configured(json!({"env.java.opts.taskmanager": jvm_property})),
            "false",
            false,
        ),
        (
            configured(json!({"env.java.opts.all": ADAPTIVE_OPTION})),
            "false",
            false,
        ),
        (
            configured(json!({"kubernetes.entry.path": "/start.sh"})),
            "unknown",
            false,
        ),
        (
            configured(json!({"containerized.master.env.FLINK_CONF_DIR": "/etc/flink"})),
            "unknown",
            false,
        ),
        (
            json!({"mode": "standalone", "flinkConfiguration": {ARGUMENTS: ADAPTIVE_OPTION}}),
            "false",
            false,
        ),
        (
            properties("jobmanager.scheduler: adaptive"),
            "unknown",
            false,
        ),
        (
            json!({"jobManager": properties("jobmanager.scheduler: adaptive")}),
            "unknown",
            false,
        ),
        (
            json!({"taskManager": properties("jobmanager.scheduler: adaptive")}),
            "false",
            false,
        ),
        (properties("parallelism.default: 2"), "false", false),
        (mount("/opt/flink/conf/config.yaml"), "unknown", false),
        (mount("/opt/flink/conf/log4j.properties"), "false", false),
    ] {
        let stored = create(spec.clone());
        assert_eq!(
            (annotation(&stored, ADAPTIVE_SCHEDULER), is_pinned(&stored)),
            (mark, pinned),
            "{spec}"
        );
        assert!(pinned || stored["spec"] == with_spec(spec)["spec"]);
    }
}

#[test]
fn the_reason_says_what_else_keeps_a_job_from_scaling_in_place() {
    let adaptive = configured(json!({"jobmanager.scheduler": "Adaptive"}));
    for (spec, obstacle) in [
        (
            json!({"flinkVersion": "v1_17"}),
            "Flink 1.17 is older than 1.18",
        ),
        (
            json!({"mode": "standalone"}),
            "only with scheduler-mode: reactive",
        ),
        (
            configured(json!({"kubernetes.operator.job.upgrade.inplace-scaling.enabled": false})),
            "inplace-scaling.enabled is false",
        ),
    ] {
        assert!(
            annotation(&create(merged(&adaptive, spec)), ADAPTIVE_SCHEDULER_REASON)
                .contains(obstacle),
            "{obstacle}"
        );
    }
    assert_eq!(
        annotation(&create(adaptive), ADAPTIVE_SCHEDULER_REASON),
        "Selected by jobmanager.scheduler in the spec."
    );
}

#[test]
fn nothing_is_pinned_that_the_operator_sees_in_its_defaults() {
    let config = "flinkOperator: {defaults: {jobmanager.scheduler: adaptive}}";
    for spec in [json!({}), configured(json!({ARGUMENTS: ADAPTIVE_OPTION}))] {
        let stored = admit_under(config, &Value::Null, &with_spec(spec));
        assert_eq!(
            (annotation(&stored, ADAPTIVE_SCHEDULER), is_pinned(&stored)),
            ("true", false)
        );
    }
}

#[test]
fn only_a_certain_restart_brings_the_key() {
    let old = merged(&running_unpinned(), json!({"spec": {"restartNonce": 1}}));
    let old = deployed(&old);
    for (spec, pinned) in [
        (json!({"image": "next"}), true),
        (json!({"flinkVersion": "v2_0"}), true),
        (json!({"job": {"jarURI": "local:///next.jar"}}), true),
        (json!({"restartNonce": 2}), true),
        (json!({"restartNonce": null}), false),
        (
            json!({"job": {"parallelism": 9, "savepointTriggerNonce": 1}}),
            false,
        ),
        (configured(json!({"job.autoscaler.enabled": true})), false),
    ] {
        assert_eq!(is_pinned(&edit(&old, spec.clone())), pinned, "{spec}");
    }
}

#[test]
fn going_back_to_what_is_deployed_or_stable_brings_no_key() {
    let stable = running_unpinned();
    let back = json!({"image": stable["spec"]["image"]});
    let undeployed = merged(&stable, json!({"spec": {"image": "typo"}}));
    let status = |status: Value| {
        merged(
            &undeployed,
            json!({"status": {"reconciliationStatus": status}}),
        )
    };

    assert!(!is_pinned(&edit(&undeployed, back.clone())));
    assert!(!is_pinned(&edit(
        &status(
            json!({"state": "ROLLED_BACK", "lastReconciledSpec": reconciled_spec(&undeployed, false)})
        ),
        back
    )));
    assert!(!is_pinned(&edit(
        &status(json!({"lastReconciledSpec": "{cut off"})),
        json!({"image": "next"})
    )));
}

#[test]
fn after_a_rollback_the_stable_spec_comes_back_without_the_key() {
    let stable = running_unpinned();
    let failed = edit(&stable, json!({"image": "broken"}));
    let status =
        json!({"state": "ROLLED_BACK", "lastReconciledSpec": reconciled_spec(&failed, false)});
    let rolled_back = merged(&failed, json!({"status": {"reconciliationStatus": status}}));

    assert!(is_pinned(&edit(
        &rolled_back,
        json!({"job": {"upgradeMode": "savepoint"}})
    )));
    assert_eq!(
        edit(&rolled_back, json!({"image": stable["spec"]["image"]}))["spec"],
        stable["spec"]
    );
}

#[test]
fn a_deployed_key_outlasts_later_edits_and_their_reverts() {
    let running = deployed(&edit(&running_unpinned(), json!({"image": "second"})));

    let third = edit(&running, json!({"image": "third"}));
    assert!(is_pinned(&third));
    assert_eq!(
        edit(&third, json!({"image": "second"}))["spec"],
        running["spec"]
    );
    let overruled = edit(
        &running,
        configured(json!({"jobmanager.scheduler": "Default"})),
    );
    assert_eq!(
        edit(
            &overruled,
            configured(json!({"jobmanager.scheduler": null}))
        )["spec"],
        running["spec"]
    );
    assert_eq!(
        edit(&running, configured(json!({"jobmanager.scheduler": null})))["spec"],
        running["spec"]
    );
}

#[test]
fn a_blue_green_child_is_marked_and_never_patched() {
    let child = merged(
        &running_unpinned(),
        json!({"metadata": {"ownerReferences": [{"kind": "FlinkBlueGreenDeployment"}]}}),
    );

    let stored = admit_under("", &Value::Null, &child);

    assert_eq!(
        (annotation(&stored, ADAPTIVE_SCHEDULER), &stored["spec"]),
        ("true", &child["spec"])
    );
}

#[test]
fn warn_mode_pins_nothing_new_but_still_keeps_a_deployed_key() {
    let config = "modes: {default: warn}";
    let manifest = with_spec(configured(json!({ARGUMENTS: ADAPTIVE_OPTION})));
    assert!(!is_pinned(&admit_under(config, &Value::Null, &manifest)));
    assert!(
        decide(
            Phase::Mutating,
            &review(&Value::Null, &manifest),
            config,
            &Facts::default()
        )
        .message()
        .contains("would pin")
    );

    assert!(is_pinned(&admit_under(
        config,
        &deployed(&admit_under("", &Value::Null, &manifest)),
        &manifest
    )));
}

#[test]
fn the_job_managers_answer_marks_at_once_and_pins_at_the_next_restart() {
    let answered = observed(
        &deployed(&create(json!({"flinkConfiguration": null}))),
        "Adaptive;nothing=false",
    );
    assert_eq!(
        (
            annotation(&answered, ADAPTIVE_SCHEDULER),
            is_pinned(&answered)
        ),
        ("true", false)
    );
    assert!(!is_pinned(&edit(
        &answered,
        json!({"job": {"parallelism": 4}})
    )));

    let replaced = admit_under(
        "",
        &answered,
        &with_spec(json!({"image": "flink:next", "flinkConfiguration": null})),
    );

    assert_eq!(annotation(&replaced, ADDED_SCHEDULER), "jobmanager");
    assert!(is_pinned(&edit(
        &deployed(&replaced),
        json!({"image": "flink:third"})
    )));
}

#[test]
fn an_answer_that_a_removed_setting_explains_pins_nothing() {
    let properties = main_container(
        json!({"env": [{"name": "FLINK_PROPERTIES", "value": "jobmanager.scheduler: adaptive"}]}),
    );
    for (spec, answer, removal) in [
        (
            configured(json!({"jobmanager.scheduler": "adaptive"})),
            "Adaptive;spec=true",
            configured(json!({"jobmanager.scheduler": null})),
        ),
        (
            properties,
            "Adaptive;flink-properties=unknown",
            json!({"podTemplate": null}),
        ),
    ] {
        let answered = observed(&deployed(&create(spec)), answer);

        let stored = edit(&edit(&answered, removal), json!({"image": "next"}));

        assert_eq!(
            (annotation(&stored, ADAPTIVE_SCHEDULER), is_pinned(&stored)),
            ("false", false)
        );
    }
}

#[test]
fn an_answer_that_contradicts_the_spec_or_was_copied_pins_nothing() {
    let contradicted = observed(&running_unpinned(), "Default;entrypoint-args=true");
    assert!(!is_pinned(&edit(
        &contradicted,
        json!({"image": "flink:next"})
    )));

    let copy = merged(
        &with_spec(json!({})),
        json!({"metadata": {"annotations": {OBSERVED_SCHEDULER: "Adaptive;nothing=false"}}}),
    );
    let stored = admit_under("", &Value::Null, &copy);
    assert_eq!(
        (annotation(&stored, OBSERVED_SCHEDULER), is_pinned(&stored)),
        ("", false)
    );
}

#[test]
fn what_changed_while_weir_was_away_waits_for_the_next_restart() {
    let pinned = create(configured(json!({ARGUMENTS: ADAPTIVE_OPTION})));
    for unseen in [
        json!({"jobmanager": {"scheduler": "Default"}}),
        json!({ARGUMENTS: null}),
    ] {
        let running = deployed(&merged(&pinned, json!({"spec": configured(unseen)})));

        assert_eq!(edit(&running, json!({}))["spec"], running["spec"]);
    }
    let both = deployed(&merged(
        &pinned,
        json!({"spec": configured(json!({"jobmanager": {"scheduler": "Default"}}))}),
    ));
    assert!(!is_pinned(&edit(&both, json!({"image": "next"}))));
}

#[test]
fn an_answer_counts_across_a_new_tag_but_not_across_a_new_repository() {
    for answer in ["Adaptive;nothing=false;flink", "Adaptive;nothing=false"] {
        let answered = observed(&deployed(&create(json!({}))), answer);
        assert_eq!(annotation(&answered, OBSERVED_SCHEDULER), answer);

        let moved = edit(&answered, json!({"image": "other/flink:1"}));
        assert_eq!(
            (annotation(&moved, ADAPTIVE_SCHEDULER), has_key(&moved)),
            ("false", false)
        );
        assert!(!has_key(&edit(
            &deployed(&moved),
            json!({"image": "other/flink:2"})
        )));

        let pinned = deployed(&edit(&moved, json!({"image": "flink:2"})));
        assert!(is_pinned(&pinned), "{answer}");

        // Under the key, the JobManager's answer says nothing more about the image.
        let pinned = observed(&pinned, "Adaptive;spec=true;flink");
        let moved = edit(&pinned, json!({"image": "other/flink:1"}));
        assert!(!has_key(&moved));
        assert_eq!(
            edit(&moved, json!({"image": "flink:2"}))["spec"],
            pinned["spec"]
        );
    }
}

#[test]
fn a_backup_is_restored_with_the_key_or_without_it_as_it_was() {
    let marked = edit(&running_unpinned(), json!({}));
    let owner = json!([{"manager": "velero", "operation": "Update", "fieldsV1": {"f:spec": {"f:flinkConfiguration": {"f:jobmanager.scheduler": {}}}}}]);
    for (backup, pinned) in [
        (
            merged(
                &running_pinned(),
                json!({"metadata": {"managedFields": owner}}),
            ),
            true,
        ),
        (merged(&marked, json!({"status": null})), false),
        (running_unpinned(), false),
        (
            merged(
                &by_arguments(),
                json!({"metadata": {"labels": {"velero.io/restore-name": "a"}}}),
            ),
            false,
        ),
    ] {
        let restored = admit_under("", &Value::Null, &backup);

        assert_eq!(
            (&restored["spec"], is_pinned(&restored)),
            (&backup["spec"], pinned)
        );
    }
}

#[test]
fn replacing_all_annotations_leaves_the_key_weirs_and_removing_its_own_does_not() {
    let running = running_pinned();
    for (annotations, pinned) in [(json!(null), true), (json!({ADDED_SCHEDULER: null}), false)] {
        let written = merged(&running, json!({"metadata": {"annotations": annotations}}));

        let stored = admit_under("", &running, &written);

        assert_eq!((has_key(&stored), is_pinned(&stored)), (true, pinned));
        assert_eq!(
            has_key(&edit(&stored, configured(json!({ARGUMENTS: null})))),
            !pinned
        );
        for config in ["", "modes: {default: warn}"] {
            assert_eq!(
                admit_under(config, &stored, &by_arguments())["spec"],
                running["spec"]
            );
        }
    }
}

#[test]
fn a_deployed_key_of_unknown_origin_is_put_back_only_on_evidence_and_not_in_a_trial() {
    let key = json!({"spec": configured(json!({"jobmanager.scheduler": "Adaptive"}))});
    for (manifest, config, put_back) in [
        (by_arguments(), "", true),
        (by_arguments(), "modes: {default: warn}", false),
        (with_spec(json!({})), "", false),
    ] {
        let running = as_stored(&merged(&manifest, key.clone()));

        assert_eq!(
            has_key(&admit_under(config, &running, &manifest)),
            put_back,
            "{config}"
        );
    }
}

#[test]
fn terraform_gets_no_new_key_and_keeps_one_that_is_there() {
    let managed = |object: &Value| {
        merged(
            object,
            json!({"metadata": {"managedFields": [{"manager": "Terraform", "operation": "Apply"}]}}),
        )
    };
    let (unpinned, pinned) = (running_unpinned(), running_pinned());
    let upgrade = |old: &Value| merged(old, json!({"spec": {"image": "flink:2"}}));
    let without_evidence = merged(
        &pinned,
        json!({"spec": configured(json!({ARGUMENTS: null}))}),
    );
    for (manager, old, new, key) in [
        ("Terraform", Value::Null, by_arguments(), false),
        (
            "team-terraform",
            unpinned.clone(),
            upgrade(&unpinned),
            false,
        ),
        (
            "kubectl-edit",
            managed(&unpinned),
            upgrade(&unpinned),
            false,
        ),
        ("Terraform", pinned.clone(), pinned.clone(), true),
        ("Terraform", pinned.clone(), without_evidence, true),
        (
            "kubectl-replace",
            managed(&pinned),
            upgrade(&by_arguments()),
            true,
        ),
    ] {
        let options = json!({"request": {"options": {"fieldManager": manager}}});
        let review = merged(&review(&old, &new), options);

        let decision = decide(Phase::Mutating, &review, "", &Facts::default());

        let mut stored = new;
        json_patch::patch(&mut stored, &decision.patch).unwrap();
        assert_eq!(has_key(&stored), key, "{review}");
        assert!(
            decision.warns() && decision.message().contains("Adaptive in the manifest"),
            "{decision:?}"
        );
    }
}

#[test]
fn weirs_annotations_give_way_at_the_size_limits() {
    const LIMIT: usize = 256 << 10;
    let padded = |object: &Value, room: usize| {
        merged(
            object,
            json!({"metadata": {"annotations": {"a": "x".repeat(LIMIT - 1 - room)}}}),
        )
    };
    let size = |object: &Value| -> usize {
        let annotations = object["metadata"]["annotations"].as_object().unwrap();
        annotations
            .iter()
            .map(|(key, value)| key.len() + value.as_str().unwrap().len())
            .sum()
    };
    for (room, pinned, marked) in [
        (0, false, false),
        (40, false, true),
        (64, true, false),
        (200, true, true),
    ] {
        let created = admit_under("", &Value::Null, &padded(&by_arguments(), room));
        let edited = admit_under("", &running_pinned(), &padded(&running_pinned(), room));

        assert!(size(&created) <= LIMIT && size(&edited) <= LIMIT, "{room}");
        let is_marked = !annotation(&created, ADAPTIVE_SCHEDULER).is_empty();
        assert_eq!((has_key(&created), is_marked), (pinned, marked), "{room}");
        assert!(has_key(&edited));
    }

    let large = merged(
        &by_arguments(),
        json!({"spec": {"logConfiguration": {"a": "x".repeat(1530 << 10)}}}),
    );
    assert!(admit_under("", &Value::Null, &large) == large);
}

#[test]
fn after_a_rollback_a_removed_nonce_takes_the_key_along_only_if_that_gives_the_stable_spec() {
    for (failed, key) in [
        (json!({"restartNonce": 1}), false),
        (json!({"restartNonce": 1, "job": {"parallelism": 2}}), true),
    ] {
        let failed = edit(&running_unpinned(), failed);
        let status =
            json!({"state": "ROLLED_BACK", "lastReconciledSpec": reconciled_spec(&failed, false)});
        let rolled_back = merged(&failed, json!({"status": {"reconciliationStatus": status}}));

        assert_eq!(
            has_key(&edit(&rolled_back, json!({"restartNonce": null}))),
            key
        );
    }
}

#[test]
fn terraform_can_claim_weirs_key_and_then_remove_it_with_no_annotation_changing() {
    let fields = json!({"f:spec": {"f:flinkConfiguration": {"f:jobmanager.scheduler": {}}}});
    let entries = json!([{"manager": "Terraform", "operation": "Apply", "fieldsV1": fields}]);
    let pinned = running_pinned();
    let claimed = merged(&pinned, json!({"metadata": {"managedFields": entries}}));
    let removed = merged(
        &pinned,
        json!({"spec": configured(json!({"jobmanager.scheduler": null}))}),
    );
    for (old, new) in [(&pinned, &claimed), (&claimed, &removed)] {
        let options = json!({"request": {"options": {"fieldManager": "Terraform"}}});

        let decision = decide(
            Phase::Mutating,
            &merged(&review(old, new), options),
            "",
            &Facts::default(),
        );

        assert_eq!((decision.patch.clone(), decision.warns()), (vec![], false));
    }
    assert!(!is_pinned(&edit(&claimed, json!({}))));
}
