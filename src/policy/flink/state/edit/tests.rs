use serde_json::{Value, json};

use super::{
    Deletion,
    Effect::{self, *},
    Loss, Prediction, Workload, assume_deployed,
};
use crate::policy::engine::judge::sample::node;
use crate::policy::flink::Operator;

const OVERRIDES: &str = "pipeline.jobvertex-parallelism-overrides";

pub fn with(mut value: Value, patch: Value) -> Value {
    json_patch::merge(&mut value, &patch);
    value
}

pub fn keys(keys: Value) -> Value {
    json!({"flinkConfiguration": keys})
}

pub fn image() -> Value {
    json!({"image": "orders:2"})
}

pub fn ha() -> Value {
    keys(json!({"high-availability.type": "kubernetes", "high-availability.storageDir": "s3://ha"}))
}

/// The spec of a session cluster that takes checkpoints.
pub fn cluster() -> Value {
    json!({
        "image": "orders:1",
        "flinkVersion": "v1_20",
        "serviceAccount": "flink",
        "flinkConfiguration": {
            "execution.checkpointing.interval": "1 min",
            "state.checkpoints.dir": "s3://checkpoints",
            "state.savepoints.dir": "s3://savepoints",
        },
        "jobManager": {"resource": {"memory": "2048m", "cpu": 1}},
        "taskManager": {"resource": {"memory": "2048m"}},
    })
}

pub fn application(mode: &str) -> Value {
    with(
        cluster(),
        json!({"job": {"jarURI": "local:///job.jar", "parallelism": 2, "upgradeMode": mode}}),
    )
}

pub fn session_job(mode: &str) -> Value {
    json!({"deploymentName": "etl", "job": {"jarURI": "https://jars.example/1.jar", "parallelism": 2, "upgradeMode": mode}})
}

pub fn deployed(spec: Value) -> Value {
    let kind = if spec["deploymentName"].is_string() {
        "FlinkSessionJob"
    } else {
        "FlinkDeployment"
    };
    let mut object = json!({"kind": kind, "metadata": {"namespace": "data", "name": "orders", "generation": 1}, "spec": spec});
    assume_deployed(&mut object);
    object
}

fn job(fields: Value) -> Value {
    json!({"job": fields})
}

fn suspend() -> Value {
    job(json!({"state": "suspended"}))
}

fn suspended(spec: Value) -> Value {
    deployed(with(spec, suspend()))
}

fn in_state(spec: Value, job_status: Value) -> Value {
    with(deployed(spec), json!({"status": {"jobStatus": job_status}}))
}

/// An object whose stored spec is `patch` ahead of the last reconciled one.
fn ahead(spec: Value, patch: Value) -> Value {
    with(deployed(spec), json!({"spec": patch}))
}

fn ask<T>(
    object: &Value,
    cluster: &Value,
    operator: Value,
    question: impl FnOnce(&Workload) -> T,
) -> T {
    let operator: Operator = serde_json::from_value(operator).unwrap();
    let cluster = (!cluster.is_null() && object["kind"] == "FlinkSessionJob")
        .then(|| crate::policy::core::Json::of(cluster));
    question(&Workload::read(
        node(object),
        cluster.as_ref(),
        &operator,
        "data",
    ))
}

fn predict(workload: &Workload, spec: &Value) -> Prediction {
    workload.edit(&crate::policy::flink::Spec::read(node(spec)))
}

fn edit_under(operator: Value, object: &Value, patch: Value) -> Prediction {
    let spec = with(object["spec"].clone(), patch);
    let cluster = deployed(with(
        cluster(),
        keys(json!({"jobmanager.scheduler": "adaptive"})),
    ));
    ask(object, &cluster, operator, |workload| {
        predict(workload, &spec)
    })
}

fn edit(object: &Value, patch: Value) -> Prediction {
    edit_under(json!({}), object, patch)
}

#[track_caller]
fn assert_effects(cases: impl IntoIterator<Item = (Value, Value, Effect)>) {
    for (object, patch, expected) in cases {
        let prediction = edit(&object, patch.clone());
        assert_eq!(
            prediction.effect, expected,
            "{patch} on {}: {prediction}",
            object["spec"]
        );
    }
}

#[test]
fn only_what_the_operator_sees_as_a_difference_restarts_a_job() {
    let pod = |container: Value| json!({"podTemplate": {"spec": {"containers": [container]}}});
    let limits = |memory: &str, cpu: Value| {
        pod(json!({"resources": {"limits": {"memory": memory, "cpu": cpu}}}))
    };
    let key = |value: Value| keys(json!({"a.b": value}));
    for (before, after, restarts) in [
        (json!({}), image(), true),
        (json!({}), json!({"mode": "native"}), true),
        (json!({}), json!({"logConfiguration": {}}), true),
        (
            json!({}),
            json!({"taskManager": {"resource": {"memory": "2g"}}}),
            true,
        ),
        (
            json!({}),
            json!({"jobManager": {"replicas": 1, "resource": {"cpu": 1.0}}}),
            false,
        ),
        (
            json!({}),
            job(json!({"args": [], "state": "running", "initialSavepointPath": "s3://a"})),
            false,
        ),
        (
            json!({}),
            job(json!({"upgradeMode": "stateless", "autoscalerResetNonce": 1})),
            false,
        ),
        (json!({}), json!({"restartNonce": 0}), true),
        (
            json!({"restartNonce": 1}),
            json!({"restartNonce": null}),
            false,
        ),
        (
            json!({}),
            keys(
                json!({"kubernetes.operatorx": 1, "job.autoscaler.enabled": true, "parallelism.default": 3}),
            ),
            false,
        ),
        (
            json!({}),
            keys(json!({"Job.Autoscaler.enabled": true})),
            true,
        ),
        (key(json!("2")), key(json!(2)), false),
        (key(json!("True")), key(json!(true)), true),
        (key(json!("x;y")), key(json!(["x", "y"])), false),
        (key(json!("0.0001")), key(json!(0.0001)), true),
        (key(json!("1.0E-4")), key(json!(0.0001)), false),
        (
            key(json!(1)),
            keys(json!({"a.b": null, "a": {"b": 1}})),
            false,
        ),
        (
            limits("1Gi", json!("100m")),
            limits("1024Mi", json!(0.1)),
            false,
        ),
        (limits("1Gi", json!(1)), limits("1G", json!(1)), true),
        (
            pod(json!({})),
            with(
                pod(json!({"env": []})),
                json!({"podTemplate": {"kind": "Pod"}}),
            ),
            false,
        ),
        (pod(json!({})), pod(json!({"resources": {}})), true),
    ] {
        let effect = if restarts { RestartWithState } else { None };
        assert_effects([(
            deployed(with(application("savepoint"), before)),
            after,
            effect,
        )]);
    }
}

#[test]
fn a_restart_follows_the_new_upgrade_mode_and_the_state_of_the_job() {
    let mode = |mode: &str| with(image(), job(json!({"upgradeMode": mode})));
    let with_ha = || with(application("last-state"), ha());
    let no_interval = || keys(json!({"execution.checkpointing.interval": null}));
    let restarting = || json!({"state": "RESTARTING"});
    let no_fallback =
        keys(json!({"kubernetes.operator.job.upgrade.last-state-fallback.enabled": false}));
    let redeploy =
        |path: Value| job(json!({"savepointRedeployNonce": 1, "initialSavepointPath": path}));
    assert_effects([
        (deployed(application("stateless")), image(), RestartEmpty),
        (
            deployed(application("savepoint")),
            mode("stateless"),
            RestartEmpty,
        ),
        (
            deployed(with_ha()),
            json!({"image": "orders:2", "job": {"upgradeMode": null}}),
            RestartEmpty,
        ),
        (
            deployed(application("stateless")),
            mode("savepoint"),
            RestartWithState,
        ),
        (
            deployed(application("stateless")),
            mode("last-state"),
            RestartWithState,
        ),
        (deployed(with_ha()), image(), RestartWithState),
        (
            deployed(with(with_ha(), no_interval())),
            image(),
            RestartWithState,
        ),
        (
            deployed(with(with_ha(), no_interval())),
            json!({"flinkVersion": "v2_0"}),
            RestartWithState,
        ),
        (
            deployed(with(application("stateless"), no_interval())),
            with(mode("last-state"), cluster()),
            Unknown,
        ),
        (
            in_state(application("savepoint"), restarting()),
            image(),
            RestartWithState,
        ),
        (
            in_state(with(application("savepoint"), no_interval()), restarting()),
            image(),
            Unknown,
        ),
        (
            in_state(application("savepoint"), restarting()),
            with(image(), no_fallback),
            Unknown,
        ),
        (
            in_state(application("savepoint"), json!({"state": "RECONCILING"})),
            image(),
            Unknown,
        ),
        (
            in_state(with_ha(), json!({"state": "RECONCILING"})),
            image(),
            RestartWithState,
        ),
        (
            in_state(
                with_ha(),
                json!({"state": "FAILED", "upgradeSavepointPath": "s3://chk-1"}),
            ),
            image(),
            RestartWithState,
        ),
        (
            in_state(
                with_ha(),
                json!({"state": "FAILED", "upgradeSavepointPath": "KUBERNETES_OPERATOR_LAST_STATE"}),
            ),
            image(),
            Unknown,
        ),
        (
            in_state(application("savepoint"), json!({"state": "FAILED"})),
            image(),
            RestartEmpty,
        ),
        (
            deployed(application("savepoint")),
            redeploy(json!("s3://a")),
            RestartFromNamedSavepoint,
        ),
        (
            deployed(application("savepoint")),
            redeploy(Value::Null),
            Unknown,
        ),
        (
            deployed(session_job("savepoint")),
            redeploy(Value::Null),
            RestartEmpty,
        ),
        (
            deployed(session_job("last-state")),
            json!({"restartNonce": 1}),
            RestartWithState,
        ),
        (
            deployed(session_job("savepoint")),
            json!({"deploymentName": "other"}),
            Unknown,
        ),
        (
            deployed(application("stateless")),
            job(json!({"savepointTriggerNonce": 1})),
            Snapshot,
        ),
        (
            suspended(application("savepoint")),
            job(json!({"savepointTriggerNonce": 1})),
            None,
        ),
        (deployed(cluster()), image(), RestartCluster),
        (
            deployed(cluster()),
            keys(json!({"kubernetes.operator.x": 1})),
            None,
        ),
    ]);
}

#[test]
fn a_resume_follows_the_way_that_the_job_was_suspended() {
    let resume = |mode: &str| job(json!({"state": "running", "upgradeMode": mode}));
    assert_effects([
        (deployed(application("stateless")), suspend(), SuspendEmpty),
        (
            deployed(application("savepoint")),
            suspend(),
            SuspendWithState,
        ),
        (suspended(application("savepoint")), image(), Deferred),
        (
            suspended(application("savepoint")),
            resume("last-state"),
            RestartWithState,
        ),
        (
            suspended(application("savepoint")),
            resume("stateless"),
            RestartEmpty,
        ),
        (
            suspended(application("stateless")),
            resume("savepoint"),
            RestartEmpty,
        ),
        (
            suspended(with(application("last-state"), ha())),
            resume("stateless"),
            RestartWithState,
        ),
        (
            suspended(application("last-state")),
            resume("stateless"),
            RestartEmpty,
        ),
    ]);
}

#[test]
fn a_job_is_rescaled_in_place_only_where_the_operator_can_do_that() {
    let overrides = |list: &str| keys(json!({OVERRIDES: list}));
    let adaptive = |patch: Value| {
        let spec = with(
            application("stateless"),
            keys(json!({"jobmanager.scheduler": "Adaptive", OVERRIDES: "a:1,b:2"})),
        );
        deployed(with(spec, patch))
    };
    let standalone = |patch: Value| {
        deployed(with(
            with(application("stateless"), json!({"mode": "standalone"})),
            patch,
        ))
    };
    let reactive =
        |patch: Value| standalone(with(keys(json!({"scheduler-mode": "reactive"})), patch));
    let replicas = |count: u32| json!({"taskManager": {"replicas": count}});
    let switched_off =
        keys(json!({"kubernetes.operator.job.upgrade.inplace-scaling.enabled": "false"}));
    assert_effects([
        (adaptive(json!({})), overrides("a:3,b:2"), Rescale),
        (adaptive(json!({})), overrides("b:2,a:1"), None),
        (adaptive(json!({})), overrides("a:3"), RestartEmpty),
        (
            adaptive(json!({})),
            with(overrides("a:3,b:2"), switched_off),
            RestartEmpty,
        ),
        (
            adaptive(json!({"flinkVersion": "v1_17"})),
            overrides("a:3,b:2"),
            RestartEmpty,
        ),
        (adaptive(json!({})), replicas(3), RestartEmpty),
        (adaptive(suspend()), overrides("a:3,b:2"), Deferred),
        (
            deployed(application("stateless")),
            overrides("a:3"),
            RestartEmpty,
        ),
        (
            deployed(session_job("stateless")),
            overrides("a:3"),
            Rescale,
        ),
        (reactive(json!({})), job(json!({"parallelism": 4})), Rescale),
        (reactive(replicas(2)), job(json!({"parallelism": 4})), None),
        (reactive(replicas(2)), replicas(3), Rescale),
        (standalone(replicas(2)), replicas(3), RestartEmpty),
    ]);
}

#[test]
fn an_edit_is_compared_with_the_last_reconciled_spec() {
    let stateless = || application("stateless");
    let scaled = || keys(json!({"job.autoscaler.enabled": true, OVERRIDES: "a:7"}));
    let back = || json!({"image": "orders:1"});
    let rolled_back = with(
        deployed(with(stateless(), image())),
        json!({"status": {"reconciliationStatus": {"state": "ROLLED_BACK", "lastStableSpec": json!({"spec": stateless()}).to_string()}}}),
    );
    let autoscaled = ahead(
        with(
            stateless(),
            keys(json!({"job.autoscaler.enabled": true, OVERRIDES: "a:7"})),
        ),
        keys(json!({OVERRIDES: null})),
    );
    assert_effects([
        (ahead(stateless(), image()), back(), None),
        (
            ahead(stateless(), image()),
            job(json!({"allowNonRestoredState": true})),
            RestartEmpty,
        ),
        (rolled_back.clone(), back(), None),
        (
            rolled_back,
            with(back(), job(json!({"upgradeMode": "savepoint"}))),
            RestartWithState,
        ),
        (
            with(
                ahead(
                    with(with(stateless(), image()), scaled()),
                    keys(json!({OVERRIDES: null})),
                ),
                json!({"status": {"reconciliationStatus": {
                    "state": "ROLLED_BACK", "lastStableSpec": json!({"spec": with(stateless(), scaled())}).to_string(),
                }}}),
            ),
            back(),
            None,
        ),
        (
            autoscaled.clone(),
            keys(json!({"job.autoscaler.utilization.target": 0.5})),
            None,
        ),
        (
            autoscaled,
            keys(json!({"job.autoscaler.enabled": false})),
            RestartEmpty,
        ),
        (
            with(deployed(stateless()), json!({"status": null})),
            image(),
            None,
        ),
    ]);
}

#[test]
fn the_operators_release_and_defaults_count() {
    let nonce = deployed(with(application("savepoint"), json!({"restartNonce": 1})));
    let old = json!({"version": "1.7"});
    assert_eq!(
        edit_under(old, &nonce, json!({"restartNonce": null})).effect,
        RestartWithState
    );

    let adaptive = json!({"defaults": {"jobmanager.scheduler": "adaptive"}});
    let overrides = keys(json!({OVERRIDES: "a:3"}));
    assert_eq!(
        edit_under(adaptive, &deployed(application("stateless")), overrides).effect,
        Rescale
    );
}

#[test]
fn a_loss_has_its_cause() {
    let with_ha = |spec| deployed(with(spec, ha()));
    let ha_type = |name: &str| keys(json!({"high-availability.type": name}));
    let unretained = keys(
        json!({"execution.checkpointing.externalized-checkpoint-retention": "DELETE_ON_CANCELLATION"}),
    );
    let first =
        json!({"spec": application("stateless"), "resource_metadata": {"firstDeployment": true}});
    let never_ran = with(
        in_state(application("stateless"), json!({"state": "RECONCILING"})),
        json!({"status": {"reconciliationStatus": {"lastReconciledSpec": first.to_string(), "lastStableSpec": null}}}),
    );
    let first_attempt_from_a_savepoint = with(
        never_ran.clone(),
        json!({"status": {"reconciliationStatus": {"state": "UPGRADING"}, "jobStatus": {"upgradeSavepointPath": "s3://a"}}}),
    );
    for (object, patch, expected) in [
        (
            deployed(application("stateless")),
            image(),
            Some(Loss::StatelessMode),
        ),
        (
            with_ha(application("last-state")),
            ha_type("NONE"),
            Some(Loss::HighAvailabilityChanged),
        ),
        (
            with_ha(application("last-state")),
            ha_type("zookeeper"),
            Some(Loss::HighAvailabilityChanged),
        ),
        (
            with_ha(application("savepoint")),
            ha_type("none"),
            Option::None,
        ),
        (
            deployed(with(application("last-state"), unretained)),
            image(),
            Some(Loss::CheckpointsNotRetained),
        ),
        (
            deployed(with(cluster(), ha_type("none"))),
            ha(),
            Some(Loss::JobsNotRecovered),
        ),
        (with_ha(cluster()), image(), Option::None),
        (first_attempt_from_a_savepoint, image(), Option::None),
        (never_ran, image(), Option::None),
    ] {
        assert_eq!(
            edit(&object, patch.clone()).loss,
            expected,
            "{patch} on {object}"
        );
    }
}

#[test]
fn the_sentence_names_the_fields_and_what_is_assumed() {
    let adaptive = with(
        application("savepoint"),
        keys(json!({"jobmanager.scheduler": "adaptive"})),
    );
    for (spec, patch, expected) in [
        (
            application("savepoint"),
            with(
                image(),
                json!({"taskManager": {"resource": {"memory": "4g"}}, "job": {"initialSavepointPath": "s3://a"}}),
            ),
            "restarts from a savepoint: image, taskManager.resource.memory",
        ),
        (
            application("last-state"),
            json!({"ingress": {"template": "a"}}),
            "restarts from its last checkpoint, assuming that it has completed one: ingress.template",
        ),
        (
            application("savepoint"),
            job(json!({"parallelism": 4})),
            "restarts from a savepoint: job.parallelism",
        ),
        (
            adaptive,
            job(json!({"parallelism": 4})),
            "restarts from a savepoint: job.parallelism. Setting pipeline.jobvertex-parallelism-overrides instead \
             would rescale this adaptive job in place",
        ),
    ] {
        assert_eq!(edit(&deployed(spec), patch).to_string(), expected);
    }
}

#[test]
fn a_stored_object_alone_tells_what_a_restart_or_a_delete_would_do() {
    let saves = || keys(json!({"kubernetes.operator.job.savepoint-on-deletion": "True"}));
    let last_state = with(with(application("last-state"), ha()), saves());
    for (object, restart, deletion) in [
        (
            deployed(application("stateless")),
            RestartEmpty,
            Deletion::Cancels,
        ),
        (
            deployed(session_job("savepoint")),
            RestartWithState,
            Deletion::Cancels,
        ),
        (
            ahead(application("savepoint"), saves()),
            RestartWithState,
            Deletion::TakesSavepoint,
        ),
        (suspended(last_state), Deferred, Deletion::RemovesHaData),
        (
            suspended(application("savepoint")),
            Deferred,
            Deletion::Saved,
        ),
        (
            suspended(application("stateless")),
            Deferred,
            Deletion::NothingToLose,
        ),
        (
            in_state(application("stateless"), json!({"state": "FINISHED"})),
            RestartEmpty,
            Deletion::NothingToLose,
        ),
    ] {
        let answers = ask(&object, &Value::Null, json!({}), |workload| {
            (workload.restart().effect, workload.delete())
        });
        assert_eq!(answers, (restart, deletion), "{object}");
    }
}

#[test]

fn the_effects_match_those_of_the_real_operator() {
    let recorded = std::fs::File::open("tests/fixtures/flink/writes.jsonl.gz").unwrap();
    let (mut edits, mut wrong) = (0, Vec::new());
    for line in std::io::read_to_string(flate2::read::GzDecoder::new(recorded))
        .unwrap()
        .lines()
    {
        let case: Value = serde_json::from_str(line).unwrap();
        let Some(expected) = case["effect"].as_str() else {
            continue;
        };
        let prediction = ask(&case["old"], &case["other"], json!({}), |workload| {
            predict(workload, &case["new"]["spec"])
        });
        let effect = prediction.effect.to_string();
        assert!(
            !(expected.ends_with("empty") && effect.ends_with("with-state")),
            "{}",
            case["id"]
        );
        if case["needs"].is_null() && expected != "waits" && !expected.starts_with("fails") {
            edits += 1;
            wrong.extend((effect != expected).then(|| format!("{}: {prediction}", case["id"])));
        }
    }
    assert!(edits > 100 && wrong.is_empty(), "of {edits}: {wrong:#?}");
}
