//! A cluster of many FlinkDeployments and their pods: the time of `weir scan`, and the leader's memory.

use std::collections::HashSet;
use std::time::Duration;

use serde_json::{Value, json};
use weir_lab::{ControlPlane, WeirBuilder, eventually, eventually_some, fixtures};

use crate::memory_use::MemoryUse;
use crate::plain_list::PlainList;
use crate::report::{self, interleaved, median, millis};
use crate::{etcd, load, objects, scaled};

const DEPLOYMENTS: usize = scaled(10_000);
/// A JobManager and its TaskManagers.
const PODS_EACH: usize = 5;
const SCANS: usize = 3;
const NAME: &str = "orders";

pub fn run() {
    let plane = crate::control_plane();
    let namespace = plane.namespace("team");
    let fake = objects::job_managers();
    let url = format!("{}/{{name}}", fake.url());
    let leader = crate::weir()
        .cluster(&plane)
        .reconciler()
        .jobmanager_url(&url);
    let multiply =
        |it: &Value| etcd::copy(&plane, it, NAME, |n| format!("{NAME}-{n}"), DEPLOYMENTS - 1);
    deploy_with_pods(&plane, &namespace, leader.clone())
        .iter()
        .for_each(multiply);
    scan(&plane, &url);

    multiply(&objects::deploy(
        &plane.admin(),
        &fixtures::session_job(&namespace, NAME, "shared"),
    ));
    // A new process, because the first list of everything is the hardest moment.
    let (before, weir) = (fake.requests().len(), leader.start());
    eventually("weir has asked every JobManager", || {
        std::thread::sleep(Duration::from_secs(2));
        let requests = fake.requests();
        let asked = requests[before..]
            .iter()
            .map(|it| it.path.split('/').nth(1));
        HashSet::<_>::from_iter(asked).len() == DEPLOYMENTS
    });
    let what = format!(
        "Peak memory, {DEPLOYMENTS} deployments, as many session jobs, {} pods",
        PODS_EACH * DEPLOYMENTS
    );
    report::amount(
        &what,
        MemoryUse::of(weir.process().pid()).peak_mib,
        "MiB",
        80.0,
    );
}

/// Beside one plain list of the FlinkDeployments and one of their pods. The JobManagers answer at once.
fn scan(plane: &ControlPlane, job_managers: &str) {
    let plain = PlainList::new(plane);
    let lists = || {
        plain.read(&format!("/apis/{}/flinkdeployments", fixtures::FLINK_API));
        plain.read("/api/v1/pods");
    };
    let scan = || {
        let arguments = ["scan", "-A", "--jobmanager-url", job_managers];
        let output = weir_lab::run(plane.command(crate::WEIR).args(arguments));
        let has_seen_all = output
            .stdout
            .contains(&format!("{DEPLOYMENTS} FlinkDeployments"));
        assert!(output.code <= 1 && has_seen_all, "{output}");
    };
    let cores = std::thread::available_parallelism().map_or(1, usize::from) as f64;
    let [scans, lists] = interleaved(SCANS, &[&scan as &dyn Fn(), &lists], |work| {
        let cpu_before = load::own_cpu_seconds();
        let seconds = millis(work) / 1e3;
        // During a scan this process does nothing but answer for the JobManagers.
        [
            seconds,
            seconds - (load::own_cpu_seconds() - cpu_before) / cores,
        ]
    });
    let middle =
        |runs: &[[f64; 2]], at: usize| median(&Vec::from_iter(runs.iter().map(|it| it[at])));
    let what = format!("`weir scan -A`, {DEPLOYMENTS} deployments, beside the plain lists");
    report::ratio(&what, [middle(&scans, 0), middle(&lists, 0)], "s", None);
    let what = "The same, less the JobManagers' share of the CPU";
    report::ratio(what, [middle(&scans, 1), middle(&lists, 0)], "s", Some(1.5));
}

/// One deployment, as the `leader` leaves it, and its pods.
fn deploy_with_pods(plane: &ControlPlane, namespace: &str, leader: WeirBuilder) -> Vec<Value> {
    let api = plane.admin();
    let deployment = objects::deploy(&api, &objects::deployment(namespace, NAME, 2));
    let mut stored = Vec::from_iter((0..PODS_EACH).map(|number| {
        let component = ["jobmanager", "taskmanager"][number.min(1)];
        let mut pod = fixtures::pod(namespace, &format!("{NAME}-{component}-{number}"));
        pod["metadata"]["labels"] =
            json!({"app": NAME, "component": component, "type": "flink-native-kubernetes"});
        pod["spec"]["containers"][0]["name"] = "flink-main-container".into();
        let mut pod = api.create(&pod).ok();
        pod["status"] = running();
        api.status().put(&pod).ok()
    }));
    let weir = leader.start();
    stored.push(eventually_some("weir has annotated it", || {
        let is_marked =
            |it: &Value| it["metadata"]["annotations"]["weir.dev/observed-scheduler"].is_string();
        api.find(&deployment).filter(is_marked)
    }));
    // So that it gives up its Lease.
    weir.terminate();
    stored
}

fn running() -> Value {
    let container = json!({
        "name": "flink-main-container", "image": "flink:1.20", "imageID": "", "ready": true, "restartCount": 0,
        "state": {"running": {"startedAt": "2025-06-01T00:00:00Z"}},
    });
    json!({"phase": "Running", "qosClass": "BestEffort", "containerStatuses": [container]})
}
