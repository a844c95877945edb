//! The path through the API server's service proxy, for `drain` and `scan`.
//!
//! The API server proxies to no loopback address. So the test runs itself again in a user and network
//! namespace of its own, which needs no root. There it has a pod's address, and no way out.

use std::process::Command;

use serde_json::json;
use weir_lab::{ControlPlane, FLINK_1, Flink, Tool, command, fixtures, job_jar, object, run};

use super::cluster::{Cluster, assert_ends};

const INSIDE: &str = "LAB_INSIDE_NETWORK_NAMESPACE";
const POD_IP: &str = "10.244.0.7";

#[test]
#[cfg_attr(not(target_os = "linux"), ignore = "needs Linux's network namespaces")]
fn drain_and_scan_reach_a_jobmanager_through_the_api_server() {
    if std::env::var_os(INSIDE).is_some() {
        return inside();
    }
    // Nothing can be installed from inside.
    Tool::KubeApiserver.path();
    Tool::Etcd.path();
    job_jar(FLINK_1);
    let mut again = command("unshare");
    again
        .args(["--map-root-user", "--net"])
        .arg(std::env::current_exe().unwrap());
    again.args([
        "--exact",
        std::thread::current().name().unwrap(),
        "--nocapture",
    ]);
    assert_ends(&run(again.env(INSIDE, "1")), 0, &["1 passed"]);
}

fn inside() {
    run(Command::new("ip").args(["link", "set", "lo", "up"])).ok();
    run(Command::new("ip").args(["address", "add", POD_IP, "dev", "lo"])).ok();
    let flink = Flink::builder().config("rest.bind-address", "0.0.0.0");
    let flink = flink.arg("-Djobmanager.scheduler=Adaptive").start();
    let id = flink.submit("left-behind");
    let cluster = Cluster::new();
    let (api, namespace) = (&cluster.api, cluster.namespace.as_str());

    let pod = api.create(&fixtures::pod(namespace, "etl-0")).ok();
    api.status()
        .merge_patch(&pod, &json!({"status": {"podIP": POD_IP}}))
        .ok();
    let target = json!({"kind": "Pod", "namespace": namespace, "name": "etl-0"});
    let ports = json!([{"name": "rest", "port": flink.port()}]);
    let mut endpoints = object("v1", "Endpoints", namespace, "etl-rest");
    endpoints["subsets"] =
        json!([{"addresses": [{"ip": POD_IP, "targetRef": target}], "ports": ports}]);
    let mut slice = object(
        "discovery.k8s.io/v1",
        "EndpointSlice",
        namespace,
        "etl-rest",
    );
    slice["metadata"]["labels"] = json!({"kubernetes.io/service-name": "etl-rest"});
    slice["addressType"] = "IPv4".into();
    slice["endpoints"] =
        json!([{"addresses": [POD_IP], "targetRef": target, "conditions": {"ready": true}}]);
    slice["ports"] = ports;
    for routes in [endpoints, slice] {
        ControlPlane::shared()
            .kubectl_with_input(&["create", "-f", "-"], &routes.to_string())
            .ok();
    }
    let scan = || {
        run(ControlPlane::shared()
            .command(env!("CARGO_BIN_EXE_weir"))
            .args(["scan", "-n", namespace]))
    };

    assert_ends(
        &scan(),
        1,
        &[
            "blocked-delete",
            &id,
            "The running JobManager uses the Adaptive scheduler",
        ],
    );
    api.delete(&cluster.stored).ok();
    assert_ends(&scan(), 1, &["stuck-delete", &id]);
    assert_ends(
        &cluster.drain(&["--yes"]),
        0,
        &["left-behind", "is CANCELED"],
    );
    assert_eq!(flink.state(&id), "CANCELED");
}
