//! The leader's resident memory in a cluster of many FlinkDeployments.

use std::time::Duration;

use serde_json::{Value, json};
use weir_lab::{Answer, Api, ControlPlane, FakeServer, fixtures, within};

use crate::caller::Server;
use crate::memory_use::MemoryUse;
use crate::report::{self, target};
use crate::reviews::CAPTURED;
use crate::{load, objects};

/// How many FlinkDeployments, and the target in MiB.
const STEPS: [(usize, f64); 2] = [(1_000, 30.0), (10_000, 100.0)];
const NAMESPACES: usize = 20;
const LONGEST_WAIT: Duration = Duration::from_secs(900);

pub fn run() {
    let request = CAPTURED[1].status_write.request();
    let plane = crate::control_plane();
    let namespaces = [(); NAMESPACES].map(|()| plane.namespace("team"));
    let job = json!({"jid": "a".repeat(32), "name": "orders", "state": "RUNNING", "schedulerType": "Default"});
    let job_managers = FakeServer::always(Answer::Json(json!({"jobs": [job]})));
    report::table(
        "Resident memory of the leader",
        "FlinkDeployments | Pods | At rest, MiB | Peak, MiB | Target for the peak",
    );
    let mut stored = 0;
    for (count, limit) in STEPS {
        objects::store_each(stored..count, |number| {
            deploy_with_pods(
                &plane.admin(),
                &namespaces[number % NAMESPACES],
                &format!("orders-{number}"),
            );
        });
        // A new process, because the first list of everything is the hardest moment.
        let memory = measure(&plane, &job_managers, count - stored, &request);
        println!(
            "| {count} | {} | {:.1} | {:.1} | {} |",
            2 * count,
            memory.now_mib,
            memory.peak_mib,
            target(&format!("≤ {limit} MiB"), memory.peak_mib <= limit),
        );
        stored = count;
    }
}

/// After weir has annotated the `unmarked` resources and answered reviews for a second.
fn measure(
    plane: &ControlPlane,
    job_managers: &FakeServer,
    unmarked: usize,
    request: &[u8],
) -> MemoryUse {
    let weir = crate::weir()
        .cluster(plane)
        .reconciler()
        .jobmanager_url(&job_managers.url())
        .start();
    let annotated = || {
        let log = std::fs::read_to_string(weir.file("audit.jsonl")).unwrap_or_default();
        (log.matches(r#""operation":"RECONCILE""#).count() >= unmarked).then_some(())
    };
    assert!(
        within(LONGEST_WAIT, annotated).is_some(),
        "weir did not annotate them all"
    );
    let pid = weir.process().pid();
    load::apply(&Server::of(&weir), pid, request, Duration::from_secs(1));
    let memory = MemoryUse::of(pid);
    // So that it gives up its Lease.
    weir.terminate();
    memory
}

fn deploy_with_pods(api: &Api, namespace: &str, name: &str) {
    objects::deploy(api, &objects::deployment(namespace, name, 2));
    let create = |component: &str| {
        let mut pod = fixtures::pod(namespace, &format!("{name}-{component}"));
        pod["metadata"]["labels"] =
            json!({"app": name, "component": component, "type": "flink-native-kubernetes"});
        pod["spec"]["containers"][0]["name"] = "flink-main-container".into();
        api.create(&pod).ok()
    };
    create("taskmanager");
    let mut job_manager = create("jobmanager");
    job_manager["status"] = running();
    api.status().put(&job_manager).ok();
}

fn running() -> Value {
    let container = json!({
        "name": "flink-main-container", "image": "flink:1.20", "imageID": "", "ready": true, "restartCount": 0,
        "state": {"running": {"startedAt": "2025-06-01T00:00:00Z"}},
    });
    json!({"phase": "Running", "qosClass": "BestEffort", "containerStatuses": [container]})
}
