//! Gives an installed weir each kind of work that needs a permission.

use serde_json::{Value, json};
use weir_lab::{Api, ControlPlane, Crds, eventually, fixtures, object};

/// A session cluster that a session job keeps from being deleted.
pub fn occupied_cluster(api: &Api, namespace: &str) -> Value {
    let cluster = fixtures::deploy(api, &fixtures::session_cluster(namespace, "etl"));
    api.create(&fixtures::session_job(namespace, "orders", "etl"))
        .ok();
    cluster
}

/// Returns once the API server has loaded the registration and weir answers.
pub fn wait_until_guarded(api: &Api, cluster: &Value) {
    eventually("weir refuses the delete", || {
        api.dry_run()
            .delete(cluster)
            .message()
            .contains("blocked-delete")
    });
}

pub fn everything(plane: &ControlPlane, namespace: &str, operator_namespace: &str) {
    let api = plane.admin();
    let cluster = occupied_cluster(&api, namespace);
    wait_until_guarded(&api, &cluster);
    refusals_are_counted(&api, &cluster);
    a_terminating_cluster_takes_no_job(&api, namespace);
    a_deposed_operator_is_refused(&api, &cluster, operator_namespace);
    a_crash_loop_is_marked(&api, &cluster, namespace);
    a_wiped_status_of_each_other_kind_is_refused(plane, namespace);
}

fn refusals_are_counted(api: &Api, cluster: &Value) {
    eventually("the Event is counted up", || {
        let refused = api.delete(cluster);
        assert!(refused.message().contains("blocked-delete"), "{refused}");
        api.events(cluster, "DeleteRefused")
            .iter()
            .any(|event| event["count"].as_u64() > Some(1))
    });
}

fn a_terminating_cluster_takes_no_job(api: &Api, namespace: &str) {
    let leaving = fixtures::deploy(api, &fixtures::session_cluster(namespace, "leaving"));
    api.delete(&leaving).ok();
    let refused = api.create(&fixtures::session_job(namespace, "late", "leaving"));
    assert!(
        refused.message().contains("terminating-cluster"),
        "{refused}"
    );
}

fn a_deposed_operator_is_refused(api: &Api, cluster: &Value, namespace: &str) {
    api.make_admin(&format!("system:serviceaccount:{namespace}:flink-operator"));
    let [deposed, _] =
        ["deposed", "leader"].map(|pod| api.pod_token(namespace, "flink-operator", pod));
    let mut lease = object(
        "coordination.k8s.io/v1",
        "Lease",
        namespace,
        "flink-operator-lease",
    );
    lease["spec"] = json!({"holderIdentity": "leader", "leaseDurationSeconds": 3600, "renewTime": format!("{:.6}", jiff::Timestamp::now())});
    api.create(&lease).ok();
    let refused = api
        .with_token(&deposed)
        .status()
        .merge_patch(cluster, &json!({"status": {"observedGeneration": 0}}));
    assert!(
        refused.message().contains("stale-status") && refused.message().contains("holds the Lease"),
        "{refused}"
    );
}

fn a_crash_loop_is_marked(api: &Api, cluster: &Value, namespace: &str) {
    let mut pod = fixtures::pod(namespace, "etl-jobmanager");
    pod["metadata"]["labels"] =
        json!({"app": "etl", "component": "jobmanager", "type": "flink-native-kubernetes"});
    api.create(&pod).ok();
    let status = json!({"phase": "Running", "containerStatuses": [{
        "name": "main", "image": "none", "imageID": "", "ready": false, "restartCount": 5,
        "state": {"waiting": {"reason": "CrashLoopBackOff"}},
        "lastState": {"terminated": {"exitCode": 137, "reason": "OOMKilled", "finishedAt": format!("{:.0}", jiff::Timestamp::now())}},
    }]});
    api.status()
        .merge_patch(&pod, &json!({"status": status}))
        .ok();
    eventually("the reconciler marks the crash loop", || {
        api.get(cluster).ok()["metadata"]["annotations"]["weir.dev/crash-loop"].is_string()
    });
}

fn a_wiped_status_of_each_other_kind_is_refused(plane: &ControlPlane, namespace: &str) {
    plane.install(Crds::ApacheSpark);
    plane.install(Crds::KubeflowSpark);
    let (apache, kubeflow) = ("spark.apache.org/v1", "sparkoperator.k8s.io/v1beta2");
    let workers = json!({"instanceConfig": {"initWorkers": 1, "minWorkers": 1, "maxWorkers": 1}});
    let versions = json!({"sparkVersion": "4.0.0"});
    let submitted = json!({"currentState": {"currentStateSummary": "Submitted"}});
    let run = json!({"type": "Scala", "sparkVersion": "4.0.0", "mainApplicationFile": "local:///job.jar", "driver": {}, "executor": {}});
    let api = plane.admin();
    for (api_version, kind, spec, status) in [
        (
            fixtures::FLINK_API,
            "FlinkSessionJob",
            fixtures::session_job("", "", "other")["spec"].take(),
            json!({"observedGeneration": 1}),
        ),
        (
            apache,
            "SparkApplication",
            json!({"runtimeVersions": versions}),
            submitted.clone(),
        ),
        (
            apache,
            "SparkCluster",
            json!({"runtimeVersions": versions, "clusterTolerations": workers}),
            submitted,
        ),
        (
            kubeflow,
            "SparkApplication",
            run.clone(),
            json!({"applicationState": {"state": "RUNNING"}, "driverInfo": {}}),
        ),
        (
            kubeflow,
            "ScheduledSparkApplication",
            json!({"schedule": "@hourly", "template": run}),
            json!({"lastRun": "2026-01-01T00:00:00Z"}),
        ),
    ] {
        let mut resource = object(api_version, kind, namespace, "wiped");
        resource["spec"] = spec;
        api.create(&resource).ok();
        let write = |status| {
            api.status()
                .merge_patch(&resource, &json!({"status": status}))
        };
        write(status).ok();
        let refused = write(Value::Null);
        assert!(refused.message().contains("stale-status"), "{refused}");
    }
}
