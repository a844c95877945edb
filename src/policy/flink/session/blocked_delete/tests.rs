use jiff::Timestamp;
use serde_json::{Value, json};
use weir_lab::fixtures::{reconciled_spec, session_cluster};

use super::*;
use crate::policy::core::{Decision, NamespaceIsTerminating, Phase, Verdict};
use crate::policy::engine::{
    config::Config,
    judge::sample::{decide, deployed, judge_under, merged, node, review},
};
use crate::policy::flink::{Job, SessionJob};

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
    let answer = jobs.map_or_else(JobManagerAnswer::Unknown, JobManagerAnswer::Jobs);
    let facts = Facts::at(now()).with_jobs(cluster, session_jobs, answer);
    let mut config = Config::parse(config).unwrap();
    config.modes = Config::parse("modes: {state-loss: off}").unwrap().modes;
    let judgement = judge_under(
        Phase::Validating,
        &review(cluster, &Value::Null),
        &config,
        &facts,
    );
    let decision = judgement.gravest();
    assert_eq!(decision.rule, "blocked-delete");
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

fn in_release(object: &Value, release: &str) -> Value {
    let annotations =
        json!({"meta.helm.sh/release-name": release, "meta.helm.sh/release-namespace": "data"});
    merged(object, json!({"metadata": {"annotations": annotations}}))
}

/// A delete of a cluster of the release `pipeline`, which has one running session job of that release.
/// `changes` has merge patches for the `cluster`, the `job` and the `request`, and the `config` and `unmanaged` jobs.
fn delete_in_release(changes: &Value) -> Decision {
    let change = |object: &Value, part: &str| match &changes[part] {
        Value::Null => object.clone(),
        patch => merged(object, patch.clone()),
    };
    let cluster = change(&in_release(&cluster(json!({})), "pipeline"), "cluster");
    let session_job = deployed(&weir_lab::fixtures::session_job("data", "orders", "etl"));
    let session_job = change(&in_release(&session_job, "pipeline"), "job").to_string();
    let session_job = SessionJob::read(node(&serde_json::from_str(&session_job).unwrap()));
    let session_jobs = Vec::from_iter((changes["noJob"] != true).then_some(session_job));
    let answer = JobManagerAnswer::Jobs(Vec::from_iter(changes["unmanaged"].as_str().map(job)));
    let facts = Facts::at(now())
        .with(
            NamespaceIsTerminating("data".into()),
            changes["namespaceIsTerminating"] == true,
        )
        .with_jobs(&cluster, session_jobs, answer);
    let mut review = review(&cluster, &Value::Null);
    review["request"] = change(&review["request"], "request");
    let config = change(
        &json!({"modes": {"default": "off", "blocked-delete": "enforce"}}),
        "config",
    );
    let decision = decide(Phase::Validating, &review, &config.to_string(), &facts);
    assert_eq!(decision.rule, "blocked-delete");
    decision
}

#[track_caller]
fn assert_decides(cases: &[(Value, Verdict, &str)]) {
    for (changes, verdict, words) in cases {
        let decision = delete_in_release(changes);
        assert_eq!(
            decision.verdict,
            *verdict,
            "{changes}: {}",
            decision.message()
        );
        assert!(
            decision.message().contains(words),
            "{changes}: {}",
            decision.message()
        );
    }
}

#[test]
fn jobs_of_the_clusters_own_release_block_only_where_deleting_them_next_would_hang() {
    use Verdict::{Refused, Warned};
    let annotated = |key: &str, value: &str| json!({"metadata": {"annotations": {key: value}}});
    let operator = |version: &str| json!({"flinkOperator": {"version": version}});
    let missing = json!({"status": {"jobManagerDeploymentStatus": "MISSING"}});
    let missing_with_ha = with_keys(
        &missing,
        json!({"high-availability": {"type": "kubernetes"}}),
    );
    let foreground = json!({"options": {"propagationPolicy": "Foreground"}});
    let switch_off = with_keys(&json!({}), json!({SESSION_JOBS: "false"}));
    let ended = json!({"status": {"jobStatus": {"state": "FINISHED"}}});
    let admitted = "1 FlinkSessionJob (orders) of its own Helm release";
    assert_decides(&[
        (json!({}), Warned, admitted),
        (json!({"unmanaged": "CANCELED"}), Warned, admitted),
        (
            json!({"unmanaged": "RUNNING"}),
            Refused,
            "no resource manages",
        ),
        (
            json!({"job": annotated("meta.helm.sh/release-name", "other")}),
            Refused,
            "would hang",
        ),
        (
            json!({"job": annotated("meta.helm.sh/release-namespace", "other")}),
            Refused,
            "would hang",
        ),
        (
            json!({"job": annotated("helm.sh/resource-policy", " Keep")}),
            Refused,
            "orders has helm.sh/resource-policy",
        ),
        (
            json!({"job": {"metadata": {"deletionTimestamp": "1970-01-01T00:00:00Z"}}}),
            Refused,
            "[terminating]",
        ),
        (
            json!({"config": {"blockedDelete": {"refuseWithinRelease": true}}}),
            Refused,
            "refuseWithinRelease",
        ),
        (
            json!({"cluster": missing, "config": operator("1.9")}),
            Warned,
            admitted,
        ),
        (
            json!({"cluster": missing, "config": operator("1.10")}),
            Refused,
            "not READY",
        ),
        (
            json!({"cluster": missing, "config": operator("1.14")}),
            Refused,
            "not READY",
        ),
        (
            json!({"cluster": missing, "config": operator("1.14"), "job": ended}),
            Warned,
            admitted,
        ),
        (json!({"cluster": missing}), Warned, admitted),
        (json!({"cluster": missing_with_ha}), Refused, "not READY"),
        (
            json!({"request": foreground, "config": operator("1.14")}),
            Refused,
            "removes the JobManager",
        ),
        (
            json!({"cluster": {"status": null}, "config": operator("1.9")}),
            Warned,
            admitted,
        ),
        (
            json!({"cluster": {"status": null}}),
            Refused,
            "never deployed",
        ),
        (
            json!({"job": switch_off}),
            Refused,
            "would never be cancelled",
        ),
        (
            json!({"job": switch_off, "config": operator("1.14")}),
            Warned,
            admitted,
        ),
        (
            json!({"job": switch_off, "cluster": with_keys(&json!({}), json!({UNMANAGED: false}))}),
            Warned,
            admitted,
        ),
    ]);
}

#[test]
fn no_tool_gets_leniency_over_a_job_that_it_may_not_delete() {
    use Verdict::{Refused, Warned};
    let annotated = |key: &str, value: &str| json!({"metadata": {"annotations": {key: value}}});
    let protected = annotated("weir.dev/protect-state", "true");
    let keys = json!({"kubernetes.operator.job.savepoint-on-deletion": true, "state.savepoints.dir": "s3://b/s"});
    let saving = with_keys(&protected, keys);
    let by_helm = |job: &Value| json!({"job": job, "config": {"modes": {"state-loss": "enforce"}}});
    let by_flux = |job: &Value| {
        merged(
            &by_helm(job),
            json!({
                "cluster": {"metadata": {"labels": {"kustomize.toolkit.fluxcd.io/name": "apps"}, "annotations": null}},
                "request": {"userInfo": {"username": "system:serviceaccount:flux-system:kustomize-controller"}},
            }),
        )
    };
    assert_decides(&[
        (by_helm(&protected), Refused, "orders is protected"),
        (by_flux(&protected), Refused, "Keep it in Git"),
        (
            by_flux(&annotated("kustomize.toolkit.fluxcd.io/prune", "disabled")),
            Refused,
            "prune: disabled",
        ),
        (by_helm(&saving), Warned, "its own Helm release"),
        (by_flux(&saving), Warned, "is admitted"),
        (
            merged(
                &by_flux(&protected),
                json!({"config": {"modes": {"state-loss": "warn"}}}),
            ),
            Warned,
            "is admitted",
        ),
    ]);
}

#[test]
fn a_blocked_delete_is_answered_to_suit_whoever_sent_it() {
    use Verdict::{Allowed, Refused, Warned};
    let blocked = |changes| merged(&json!({"noJob": true, "unmanaged": "RUNNING"}), changes);
    let flux = json!({"metadata": {"labels": {"kustomize.toolkit.fluxcd.io/name": "apps"}}});
    let account = json!({"userInfo": {"username": "system:serviceaccount:data:deployer"}});
    let owned = json!({"metadata": {"ownerReferences": [{"kind": "ConfigMap"}]}});
    let by_uid =
        json!({"options": {"preconditions": {"uid": "a"}, "propagationPolicy": "Background"}});
    let foreground = json!({"options": {"propagationPolicy": "Foreground"}});
    assert_decides(&[
        (
            blocked(json!({})),
            Refused,
            "kubectl delete flinkdeployments.flink.apache.org/etl -n data",
        ),
        (
            blocked(json!({"cluster": flux, "request": account})),
            Warned,
            "does not retry",
        ),
        (blocked(json!({"cluster": flux})), Refused, "would hang"),
        (blocked(json!({"request": account})), Refused, "would hang"),
        (
            blocked(json!({"request": foreground})),
            Refused,
            "would kill 1 job that no resource manages",
        ),
        (
            blocked(json!({"namespaceIsTerminating": true})),
            Allowed,
            "its namespace is being deleted",
        ),
        (
            blocked(json!({"cluster": owned, "request": by_uid})),
            Allowed,
            "Kubernetes itself",
        ),
        (blocked(json!({"cluster": owned})), Refused, "would hang"),
        (blocked(json!({"request": by_uid})), Refused, "would hang"),
    ]);
}
