use jiff::Timestamp;
use serde_json::{Value, json};
use weir_lab::fixtures::{reconciled_spec, session_cluster};

use super::*;
use crate::policy::decision::Verdict;
use crate::policy::facts::JobManagerAnswer;
use crate::policy::judge::sample::{decide, deployed, merged, review};
use crate::policy::operators::flink::{Job, SessionJob};

const SESSION_JOBS: &str = "kubernetes.operator.session.deletion.block-on-session-jobs";
const UNMANAGED: &str = "kubernetes.operator.session.deletion.block-on-unmanaged-jobs";
const UNMANAGED_OLD: &str = "kubernetes.operator.session.block-on-unmanaged-jobs";

fn now() -> Timestamp {
    Timestamp::from_second(1_000_000).unwrap()
}

fn with_keys(cluster: &Value, keys: Value) -> Value {
    merged(cluster, json!({"spec": {"flinkConfiguration": keys}}))
}

fn cluster(keys: Value) -> Value {
    deployed(&with_keys(&session_cluster("data", "etl"), keys))
}

fn session_job(deleted_seconds_ago: Option<i64>) -> SessionJob {
    let deleted_at =
        deleted_seconds_ago.map(|seconds| now() - jiff::SignedDuration::from_secs(seconds));
    SessionJob {
        name: "orders".into(),
        cluster: "etl".into(),
        deleted_at,
        ..SessionJob::default()
    }
}

fn job(state: &str) -> Job {
    Job {
        id: "a".repeat(32),
        name: "ad hoc".into(),
        state: state.into(),
    }
}

fn verdict(
    cluster: &Value,
    config: &str,
    session_jobs: Vec<SessionJob>,
    jobs: Result<Vec<Job>, String>,
) -> Verdict {
    let facts = Facts {
        now: now(),
        running_jobs: Some(RunningJobs {
            session_jobs,
            list_failure: None,
            job_manager: jobs.map_or_else(JobManagerAnswer::Unknown, JobManagerAnswer::Jobs),
        }),
        ..Facts::default()
    };
    let decision = decide(
        Phase::Validating,
        &review(cluster, &Value::Null),
        config,
        &facts,
    );
    assert_eq!(decision.rule, Some(RuleId::BlockedDelete));
    decision.verdict
}

/// Whether a session job blocks, and whether an unmanaged job does.
fn blocks(cluster: &Value, operator: Value) -> [bool; 2] {
    let config = json!({"flinkOperator": operator}).to_string();
    [
        (vec![session_job(None)], vec![]),
        (vec![], vec![job("RUNNING")]),
    ]
    .map(|(session_jobs, jobs)| {
        verdict(cluster, &config, session_jobs, Ok(jobs)) == Verdict::Refused
    })
}

#[test]
fn each_operator_version_follows_the_switches_that_it_knows() {
    for (version, keys, expected) in [
        ("1.15.0", json!({}), [true, true]),
        ("1.15.0", json!({SESSION_JOBS: false}), [false, false]),
        ("1.15.0", json!({UNMANAGED: "FALSE"}), [true, false]),
        ("1.15.0", json!({UNMANAGED_OLD: "false"}), [true, false]),
        (
            "1.15.0",
            json!({UNMANAGED: true, UNMANAGED_OLD: false}),
            [true, true],
        ),
        (
            "1.15.0",
            json!({"kubernetes": {"operator.session": {"deletion.block-on-session-jobs": false}}}),
            [false, false],
        ),
        ("1.15.0", json!({SESSION_JOBS: "no"}), [false, false]),
        (
            "1.14",
            json!({SESSION_JOBS: false, UNMANAGED: false}),
            [true, true],
        ),
        ("1.13", json!({UNMANAGED_OLD: false}), [true, false]),
        ("1.12", json!({UNMANAGED_OLD: true}), [true, false]),
        ("1.9", json!({}), [true, false]),
    ] {
        assert_eq!(
            blocks(&cluster(keys.clone()), json!({"version": version})),
            expected,
            "{version} {keys}"
        );
    }
}

#[test]
fn a_switch_comes_from_the_current_spec_then_the_deployed_one_then_the_defaults() {
    let deployed_off = cluster(json!({SESSION_JOBS: false}));
    let off_by_default = json!({"defaults": {SESSION_JOBS: false}});

    assert_eq!(
        blocks(
            &with_keys(&deployed_off, json!({SESSION_JOBS: true})),
            json!({})
        ),
        [true, true]
    );
    assert_eq!(
        blocks(
            &with_keys(&deployed_off, json!({SESSION_JOBS: null})),
            json!({})
        ),
        [false, false]
    );
    assert_eq!(
        blocks(&cluster(json!({})), off_by_default.clone()),
        [false, false]
    );
    assert_eq!(
        blocks(&cluster(json!({SESSION_JOBS: true})), off_by_default),
        [true, true]
    );
    assert_eq!(
        blocks(
            &cluster(json!({UNMANAGED_OLD: true})),
            json!({"defaults": {UNMANAGED: false}})
        ),
        [true, false]
    );
}

#[test]
fn after_a_rollback_the_deployed_spec_is_the_stable_one() {
    let failed = reconciled_spec(&cluster(json!({SESSION_JOBS: false})), false);
    let rolled_back = merged(
        &cluster(json!({})),
        json!({"status": {"reconciliationStatus": {"state": "ROLLED_BACK", "lastReconciledSpec": failed}}}),
    );

    assert_eq!(blocks(&rolled_back, json!({})), [true, true]);
}

#[test]
fn defaults_for_a_flink_version_win_over_those_for_a_namespace() {
    let scoped =
        |scope: &str| format!("kubernetes.operator.default-configuration.{scope}.{SESSION_JOBS}");
    let (namespace, exact) = (scoped("namespace.data"), scoped("flink-version.v1_20"));
    let (since_18, since_19) = (
        scoped("flink-version.v1_18+"),
        scoped("flink-version.v1_19+"),
    );
    for (defaults, blocked) in [
        (json!({SESSION_JOBS: true, &namespace: false}), false),
        (
            json!({scoped("namespace.other"): false, scoped("flink-version.v2_0+"): false, scoped("flink-version.v1_19"): false}),
            true,
        ),
        (json!({&namespace: false, &since_18: true}), true),
        (json!({&since_18: true, &since_19: false}), false),
        (json!({&since_19: false, &exact: true}), true),
    ] {
        assert_eq!(
            blocks(&cluster(json!({})), json!({"defaults": defaults}))[0],
            blocked,
            "{defaults}"
        );
    }
}

#[test]
fn a_deleted_session_job_blocks_only_after_two_minutes() {
    let verdict = |jobs: &[Option<i64>]| {
        verdict(
            &cluster(json!({})),
            "",
            jobs.iter().copied().map(session_job).collect(),
            Ok(vec![]),
        )
    };

    assert_eq!(verdict(&[Some(-5), Some(119)]), Verdict::Warned);
    assert_eq!(verdict(&[Some(5), Some(120)]), Verdict::Refused);
    assert_eq!(verdict(&[Some(5), None]), Verdict::Refused);
}

#[test]
fn a_suspended_job_blocks_and_an_ended_one_does_not() {
    let verdict = |state| verdict(&cluster(json!({})), "", vec![], Ok(vec![job(state)]));

    assert_eq!(verdict("SUSPENDED"), Verdict::Refused);
    assert_eq!(
        ["FINISHED", "CANCELED", "FAILED"].map(verdict),
        [Verdict::Allowed; 3]
    );
}

#[test]
fn a_session_job_is_proof_enough_without_the_job_manager() {
    let undeployed = merged(&cluster(json!({})), json!({"status": null}));

    assert_eq!(
        verdict(
            &cluster(json!({})),
            "",
            vec![session_job(None)],
            Err("down".into())
        ),
        Verdict::Refused
    );
    assert_eq!(
        verdict(&undeployed, "", vec![session_job(None)], Ok(vec![])),
        Verdict::Refused
    );
    assert_eq!(
        verdict(
            &undeployed,
            "flinkOperator: {version: 1.12}",
            vec![],
            Ok(vec![])
        ),
        Verdict::Allowed
    );
}
