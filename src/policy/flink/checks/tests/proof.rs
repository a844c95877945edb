//! What weir knows of the operator decides between a refusal and a warning.

use super::*;
use Verdict::{Allowed, Refused, Warned};

const DIRECTORY: &str = "state.checkpoints.dir: s3://b/c";

fn last_state() -> Value {
    application(json!({"job": {"upgradeMode": "last-state"}}))
}

#[test]
fn without_proof_only_what_every_release_rejects_under_any_defaults_is_refused() {
    let configured =
        serde_json::from_value(json!({"version": "1.15", "defaults": {"a": 1}})).unwrap();
    let elsewhere = operator("1.15.0", "kubernetes.operator.watched.namespaces: web");
    let selective = operator("1.15.0", "kubernetes.operator.label.selector: shard=a");
    let autoscaler = |key: &str| keys(json!({"job.autoscaler": {"enabled": true, key: -1}}));
    let standby =
        |ha: Value| application(json!({"jobManager": {"replicas": 2}, "flinkConfiguration": ha}));
    for unproven in [
        Operator::default(),
        configured,
        elsewhere,
        selective,
        operator("1.99.0", ""),
    ] {
        for (object, verdict, words) in [
            (
                application(json!({"serviceAccount": null})),
                Refused,
                "serviceAccount",
            ),
            (
                application(json!({"imagePullPolicy": "always"})),
                Refused,
                "imagePullPolicy",
            ),
            (
                keys(json!({"kubernetes.cluster-id": "x"})),
                Refused,
                "cluster-id",
            ),
            (keys(json!({"rest.port": "http"})), Refused, "rest.port"),
            (autoscaler("scale-up.max-factor"), Refused, "max-factor"),
            (
                standby(json!({"high-availability.type": "none"})),
                Refused,
                "standby",
            ),
            (
                standby(json!({"high-availability": "none"})),
                Warned,
                "standby",
            ),
            (standby(json!({})), Warned, "standby"),
            (autoscaler("utilization.min"), Warned, "utilization.min"),
            (last_state(), Warned, "state.checkpoints.dir"),
            (
                application(json!({"taskManager": {"resource": {"memory": "512m"}}})),
                Warned,
                "982m",
            ),
            (
                application(
                    json!({"taskManager": {"resource": null, "resources": {"limits": {"memory": "2Gi"}}}}),
                ),
                Allowed,
                "",
            ),
        ] {
            let decision = create(&unproven, &object);
            assert_only(&decision, verdict, words);
            assert_eq!(
                decision.message().contains("flinkOperator.configMap"),
                verdict == Warned
            );
        }
    }
}

#[test]
fn defaults_can_mend_a_spec_or_break_it() {
    let configured =
        serde_json::from_value(json!({"defaults": {"state.checkpoints.dir": "s3://b/c"}})).unwrap();
    let for_namespace = |namespace| {
        operator(
            "1.15.0",
            &format!("kubernetes.operator.default-configuration.namespace.{namespace}.{DIRECTORY}"),
        )
    };
    let s3_job = session_job(json!({"job": {"jarURI": "s3://b/j.jar"}}));
    for (operator, object, verdict, words) in [
        (operator("1.15.0", DIRECTORY), last_state(), Allowed, ""),
        (configured, last_state(), Allowed, ""),
        (for_namespace("data"), last_state(), Allowed, ""),
        (
            for_namespace("web"),
            last_state(),
            Refused,
            "state.checkpoints.dir",
        ),
        (
            operator("1.15.0", "kubernetes.operator.label.selector: !shard"),
            last_state(),
            Refused,
            "state.checkpoints.dir",
        ),
        (
            operator("1.15.0", "kubernetes.namespace: x"),
            keys(json!({})),
            Refused,
            "comes from the operator's defaults",
        ),
        (
            operator("1.15.0", "taskmanager.memory.jvm-metaspace.size: 2g"),
            keys(json!({})),
            Refused,
            "use at least",
        ),
        (
            operator(
                "1.15.0",
                "kubernetes.operator.user.artifacts.allowed-schemes: https;S3",
            ),
            s3_job,
            Warned,
            "does not exist",
        ),
    ] {
        assert_only(&create(&operator, &object), verdict, words);
    }
}

#[test]
fn where_the_two_files_differ_a_refusal_needs_both() {
    for (legacy, yaml, verdict) in [
        ("a: 1", "b: 1", Refused),
        (DIRECTORY, "", Allowed),
        ("", DIRECTORY, Allowed),
        ("a: 1", DIRECTORY, Warned),
    ] {
        let operator = operator_with(
            "1.15.0",
            json!({"flink-conf.yaml": legacy, "config.yaml": yaml}),
        );
        assert_only(
            &create(&operator, &last_state()),
            verdict,
            "state.checkpoints.dir",
        );
    }
}

#[test]
fn each_release_has_its_own_rules() {
    let with = |keys: Value| merged(&last_state(), json!({"spec": {"flinkConfiguration": keys}}));
    let job = |job: Value| session_job(json!({"job": job}));
    let target = json!({"job.autoscaler": {"enabled": true, "target.utilization": 2}});
    let cluster = [application(
        json!({"job": null, "flinkConfiguration": {"state.checkpoints.dir": "s3://b/c"}}),
    )];
    for (object, refuses, admits, words) in [
        (
            with(json!({"state.checkpoints.dir": "s3://b/c"})),
            "1.9.0",
            "1.10.0",
            "needs high availability",
        ),
        (
            with(json!({"execution.checkpointing.dir": "s3://b/c"})),
            "1.10.0",
            "1.11.0",
            "1.10 does not read execution.checkpointing.dir",
        ),
        (
            application(json!({"job": {"jarURI": "s3://b/j.jar"}})),
            "1.9.0",
            "1.10.0",
            "only a local:// jar",
        ),
        (keys(target.clone()), "1.11.0", "1.10.0", "from 0 to 1"),
        (
            job(json!({"upgradeMode": "last-state"})),
            "1.9.0",
            "1.10.0",
            "cannot use last-state",
        ),
        (
            job(json!({"jarURI": "s3://b/j.jar"})),
            "1.15.0",
            "1.14.0",
            "does not fetch",
        ),
        (
            session_job(
                json!({"flinkConfiguration": {"job.autoscaler": {"enabled": true, "scale-up.max-factor": -1}}}),
            ),
            "1.8.0",
            "1.7.0",
            "max-factor",
        ),
    ] {
        let under = |version| decide(&operator(version, ""), &Value::Null, &object, &cluster);
        assert_only(&under(refuses), Refused, words);
        assert_only(&under(admits), Allowed, "");
    }
}
