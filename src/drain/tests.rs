//! The plan, for each state that a job can be in.

use serde_json::{Value, json};
use weir_lab::fixtures;

use super::{
    Options, Saving,
    plan::{Fate, Listed, Obstacle, Plan, Survey},
    resource::Resource,
};
use crate::jobmanager::Unknown;
use crate::policy::flink::{Checkpoints, Job, Operator, kinds};

const ID: &str = "abcdef00000000000000000000000000";
const SAVED: &str = "s3://b/savepoint-abcdef-1";

fn options(saving: Saving) -> Options {
    Options {
        namespace: "data".into(),
        kind: kinds::DEPLOYMENT,
        name: "etl".into(),
        asks: false,
        dry_run: false,
        saving,
        savepoint_dir: None,
        timeout: Default::default(),
        kubectl_flags: Vec::new(),
        operator: Operator::default(),
        protects_namespace: Ok(false),
    }
}

/// Deployed with `spec`, and then changed by `later`.
fn resource(mut object: Value, spec: Value, later: Value) -> Resource {
    json_patch::merge(&mut object["spec"], &spec);
    object["metadata"]["uid"] = ID.into();
    object["status"] = fixtures::deployed_status(&object);
    json_patch::merge(&mut object, &later);
    Resource::parse(&object.to_string())
}

fn job(spec: Value, later: Value) -> Resource {
    resource(fixtures::session_job("data", "orders", "etl"), spec, later)
}

fn cluster(spec: Value) -> Resource {
    resource(fixtures::session_cluster("data", "etl"), spec, json!({}))
}

fn listed(id: &str, state: &str, interval: i64, restored: Option<&str>) -> Listed {
    let restored =
        restored.map(|path| json!({"id": 1, "restore_timestamp": 1, "external_path": path}));
    let counts = json!({"completed": 0, "failed": 0, "restored": u8::from(restored.is_some())});
    let retention = json!({"enabled": false, "delete_on_cancellation": true});
    let checkpoints = Checkpoints {
        job: serde_json::from_value(json!({"jid": id, "state": state, "start-time": 1, "now": 2}))
            .unwrap(),
        statistics: serde_json::from_value(
            json!({"counts": counts, "latest": {"restored": restored}}),
        )
        .unwrap(),
        config: serde_json::from_value(
            json!({"interval": interval, "timeout": 1, "externalization": retention}),
        )
        .unwrap(),
    };
    let job = Job {
        id: id.into(),
        name: "orders".into(),
        state: state.into(),
    };
    (job, Some(checkpoints))
}

fn stateless(state: &str) -> Listed {
    listed(ID, state, i64::MAX, None)
}

fn stateful(state: &str) -> Listed {
    listed(ID, state, 1000, None)
}

fn survey(resources: &[Resource], jobs: &[Listed]) -> Survey {
    Survey {
        cluster: Some(cluster(json!({}))),
        clears_cluster: true,
        resources: resources.to_vec(),
        jobs: Ok(jobs.to_vec()),
    }
}

fn fates(survey: &Survey, options: &Options) -> Vec<Fate> {
    let plan = Plan::new(survey, options);
    let resources = plan.resources.into_iter().map(|step| step.fate);
    resources
        .chain(plan.jobs.into_iter().map(|step| step.fate))
        .collect()
}

fn by_default(resources: &[Resource], jobs: &[Listed]) -> Vec<Fate> {
    fates(&survey(resources, jobs), &options(Saving::UnlessStateless))
}

fn is_not_running(fates: &[Fate]) -> bool {
    matches!(fates, [Fate::Held(Obstacle::NotRunning(_))])
}

fn status(job: Value) -> Value {
    json!({"status": {"jobStatus": job}})
}

#[test]
fn a_job_is_saved_unless_it_provably_has_no_state() {
    for resources in [vec![], vec![job(json!({}), json!({}))]] {
        let restored = listed(ID, "RUNNING", i64::MAX, Some(SAVED));
        for job in [
            stateful("RUNNING"),
            restored,
            (stateless("RUNNING").0, None),
        ] {
            assert_eq!(by_default(&resources, &[job]), [Fate::Save]);
        }
        let plain = survey(&resources, &[stateless("RUNNING")]);
        assert_eq!(
            fates(&plain, &options(Saving::UnlessStateless)),
            [Fate::NothingToLose]
        );
        assert_eq!(fates(&plain, &options(Saving::Always)), [Fate::Save]);
        let checkpointing = survey(&resources, &[stateful("RUNNING")]);
        assert_eq!(
            fates(&checkpointing, &options(Saving::Never)),
            [Fate::Discard]
        );
    }
    let keeps_state = job(json!({"job": {"upgradeMode": "savepoint"}}), json!({}));
    assert_eq!(
        by_default(&[keeps_state], &[stateless("RUNNING")]),
        [Fate::Save]
    );
}

#[test]
fn a_jobmanager_that_is_silent_or_lacks_a_running_job_proves_nothing() {
    let mut survey = survey(&[job(json!({}), json!({}))], &[]);
    assert_eq!(
        fates(&survey, &options(Saving::UnlessStateless)),
        [Fate::Save]
    );
    survey.jobs = Err(Unknown::Redirect);
    survey.resources = vec![job(json!({}), status(json!({"state": "RECONCILING"})))];
    assert!(is_not_running(&fates(
        &survey,
        &options(Saving::UnlessStateless)
    )));
}

#[test]
fn a_job_with_state_that_does_not_run_holds_up_the_drain() {
    for state in ["FAILED", "CANCELED", "RESTARTING"] {
        let job = job(
            json!({}),
            status(json!({"state": state, "upgradeSavepointPath": SAVED})),
        );
        assert!(
            is_not_running(&by_default(&[job], &[stateful(state)])),
            "{state}"
        );
    }
    assert!(is_not_running(&by_default(
        &[job(json!({}), json!({}))],
        &[stateful("FAILED")]
    )));
    assert!(is_not_running(&by_default(&[], &[stateful("RESTARTING")])));

    let failed = survey(
        &[job(json!({}), status(json!({"state": "FAILED"})))],
        &[stateless("FAILED")],
    );
    assert_eq!(
        fates(&failed, &options(Saving::UnlessStateless)),
        [Fate::NothingToLose]
    );
    assert!(is_not_running(&fates(&failed, &options(Saving::Always))));
}

#[test]
fn only_the_savepoint_that_ended_the_last_run_counts() {
    let suspended = |mode: &str, state: &str, path: &str| {
        let spec = json!({"job": {"state": "suspended", "upgradeMode": mode, "initialSavepointPath": "s3://first"}});
        [job(
            spec,
            status(json!({"state": state, "jobId": null, "upgradeSavepointPath": path})),
        )]
    };
    let saved = suspended("savepoint", "FINISHED", SAVED);
    assert_eq!(
        by_default(&saved, &[stateful("FINISHED")]),
        [Fate::Saved(SAVED.into())]
    );
    let next_run = listed(&"1".repeat(32), "FAILED", 1000, Some(SAVED));
    for jobs in [[stateful("FAILED")], [next_run]] {
        assert!(is_not_running(&by_default(&saved, &jobs)));
    }
    for (mode, state, path) in [
        ("savepoint", "FAILED", SAVED),
        ("savepoint", "FINISHED", "s3://b/chk-7"),
        ("savepoint", "FINISHED", "s3://first"),
        ("savepoint", "FINISHED", ""),
        ("last-state", "FINISHED", SAVED),
    ] {
        assert!(
            is_not_running(&by_default(&suspended(mode, state, path), &[])),
            "{mode} {state} {path}"
        );
    }
    assert_eq!(
        by_default(&suspended("stateless", "FINISHED", SAVED), &[]),
        [Fate::NothingToLose]
    );
}

#[test]
fn a_job_that_never_ran_or_has_finished_has_nothing_to_lose() {
    let rejected = json!({"jobStatus": {"state": null}, "reconciliationStatus": {"state": "UPGRADING", "lastStableSpec": null}});
    for status in [
        Value::Null,
        rejected,
        json!({"jobStatus": {"state": "FINISHED"}}),
    ] {
        let job = job(
            json!({"job": {"upgradeMode": "savepoint"}}),
            json!({"status": status}),
        );
        assert_eq!(by_default(&[job], &[]), [Fate::NothingToLose]);
    }
}

#[test]
fn a_job_that_is_or_may_be_protected_is_saved_and_never_discarded() {
    let annotated = |value: &str| {
        vec![job(
            json!({}),
            json!({"metadata": {"annotations": {"weir.dev/protect-state": value}}}),
        )]
    };
    for (resources, protects_namespace, certainty) in [
        (annotated("true"), Ok(false), Some(true)),
        (annotated("false"), Err(String::new()), None),
        (annotated("false"), Ok(true), None),
        (vec![], Ok(true), Some(true)),
        (vec![], Err(String::new()), Some(false)),
    ] {
        let survey = survey(&resources, &[stateful("RUNNING")]);
        let mut options = Options {
            protects_namespace,
            ..options(Saving::Never)
        };
        match &fates(&survey, &options)[..] {
            [Fate::Held(Obstacle::Protected { is_certain, .. })] => {
                assert_eq!(Some(*is_certain), certainty)
            }
            fates => assert_eq!((fates, certainty), (&[Fate::Discard][..], None)),
        }
        options.saving = Saving::UnlessStateless;
        assert_eq!(fates(&survey, &options), [Fate::Save]);
    }
}

#[test]
fn the_job_of_a_terminating_resource_is_saved_on_the_jobmanager() {
    let job = job(
        json!({}),
        json!({"metadata": {"deletionTimestamp": "2026-01-01T00:00:00Z"}}),
    );
    assert_eq!(
        by_default(&[job], &[stateful("RUNNING")]),
        [Fate::Leaving, Fate::Save]
    );
}

#[test]
fn a_job_in_git_is_no_work_and_holds_up_no_other() {
    let flux = json!({"metadata": {"labels": {"kustomize.toolkit.fluxcd.io/name": "apps"}}});
    for state in ["RUNNING", "FAILED"] {
        let survey = survey(&[job(json!({}), flux.clone())], &[stateful(state)]);
        let options = options(Saving::UnlessStateless);
        let plan = Plan::new(&survey, &options);
        assert!(!plan.has_work() && !plan.is_held());
    }
}

#[test]
fn a_directory_must_outlive_the_pods() {
    let mounts = json!([{"name": "kept", "mountPath": "/state"}, {"name": "scratch", "mountPath": "/state/tmp/"}]);
    let volumes = json!([{"name": "kept", "nfs": {}}, {"name": "scratch", "emptyDir": {}}]);
    let pod = json!({"podTemplate": {"spec": {"volumes": volumes, "containers": [{"name": "flink-main-container", "volumeMounts": mounts}]}}});
    let mounted = cluster(pod.clone());
    for kept in ["s3://b/c", "file:///state/a", "FILE:/state", "/state/a:b"] {
        assert!(!mounted.is_pod_disk(kept), "{kept}");
    }
    for lost in [
        "file:///tmp",
        "file:/states",
        "file:/state/tmp/a",
        "/state/../tmp",
        "saved",
    ] {
        assert!(mounted.is_pod_disk(lost), "{lost}");
    }
    assert!(cluster(json!({"jobManager": pod})).is_pod_disk("file:/state"));

    let local = job(
        json!({"flinkConfiguration": {"state.savepoints.dir": "file:///tmp"}}),
        json!({}),
    );
    assert_eq!(
        by_default(&[local], &[]),
        [Fate::Held(Obstacle::Directory("on the pods' own disk"))]
    );
}
