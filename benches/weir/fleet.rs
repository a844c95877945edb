//! A cluster of many FlinkDeployments and their pods: the leader's memory, and the time of `weir scan`.

use std::time::Duration;

use serde_json::{Value, json};
use weir_lab::{Answer, Api, ControlPlane, FakeServer, fixtures, within};

use crate::caller::Server;
use crate::memory_use::MemoryUse;
use crate::plain_list::PlainList;
use crate::report::{self, interleaved, median, millis, target};
use crate::reviews::CAPTURED;
use crate::{load, objects};

const COUNTS: [usize; 2] = [1_000, 10_000];
/// A JobManager and its TaskManagers.
const PODS_EACH: usize = 5;
const NAMESPACES: usize = 20;
const MAX_MIB: f64 = 100.0;
const SCANS: usize = 3;
const LONGEST_WAIT: Duration = Duration::from_secs(900);

pub fn run() {
    let request = CAPTURED[1].edit.request();
    let plane = crate::control_plane();
    let namespaces = [(); NAMESPACES].map(|()| plane.namespace("team"));
    let job = json!({"jid": "a".repeat(32), "name": "orders", "state": "RUNNING", "schedulerType": "Default"});
    let job_managers = FakeServer::always(Answer::Json(json!({"jobs": [job]})));
    report::table(
        "Many FlinkDeployments",
        "FlinkDeployments | Pods | Leader at rest, MiB | Peak, MiB | Target | Scan, ms | Plain lists, ms | Ratio | Growth | Target",
    );
    let (mut stored, mut previous) = (0, None);
    for count in COUNTS {
        objects::store_each(stored..count, |number| {
            deploy_with_pods(
                &plane.admin(),
                &namespaces[number % NAMESPACES],
                &format!("orders-{number}"),
            );
        });
        // A new process, because the first list of everything is the hardest moment.
        let memory = leader_memory(&plane, &job_managers, count - stored, &request);
        let [scan, lists] = scan_and_lists(&plane, count);
        println!(
            "| {count} | {} | {:.1} | {:.1} | {} | {scan:.0} | {lists:.0} | {:.2}× | {} |",
            PODS_EACH * count,
            memory.now_mib,
            memory.peak_mib,
            target(&format!("≤ {MAX_MIB} MiB"), memory.peak_mib <= MAX_MIB),
            scan / lists,
            report::growth(scan, previous, COUNTS[1] / COUNTS[0]),
        );
        (stored, previous) = (count, Some(scan));
    }
}

/// The time of `weir scan`, and that of a plain list of the FlinkDeployments and one of their pods.
fn scan_and_lists(plane: &ControlPlane, count: usize) -> [f64; 2] {
    let plain = PlainList::new(plane);
    let lists = || {
        plain.read(&format!("/apis/{}/flinkdeployments", fixtures::FLINK_API));
        plain.read("/api/v1/pods");
    };
    let scan = || {
        let output = weir_lab::run(plane.command(crate::WEIR).args(["scan", "-A"]));
        let has_seen_all = output.stdout.contains(&format!("{count} FlinkDeployments"));
        assert!(output.code <= 1 && has_seen_all, "{output}");
    };
    interleaved(SCANS, &[&scan as &dyn Fn(), &lists], |work| millis(work))
        .map(|times| median(&times))
}

/// After weir has annotated the `unmarked` resources and answered reviews for a second.
fn leader_memory(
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
    for number in 0..PODS_EACH {
        let component = if number == 0 {
            "jobmanager"
        } else {
            "taskmanager"
        };
        let mut pod = fixtures::pod(namespace, &format!("{name}-{component}-{number}"));
        pod["metadata"]["labels"] =
            json!({"app": name, "component": component, "type": "flink-native-kubernetes"});
        pod["spec"]["containers"][0]["name"] = "flink-main-container".into();
        let mut pod = api.create(&pod).ok();
        pod["status"] = running();
        api.status().put(&pod).ok();
    }
}

fn running() -> Value {
    let container = json!({
        "name": "flink-main-container", "image": "flink:1.20", "imageID": "", "ready": true, "restartCount": 0,
        "state": {"running": {"startedAt": "2025-06-01T00:00:00Z"}},
    });
    json!({"phase": "Running", "qosClass": "BestEffort", "containerStatuses": [container]})
}
