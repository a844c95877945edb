use std::path::Path;

use serde_json::json;
use weir_lab::{Flink, eventually, scratch_dir};

use super::cluster::{Cluster, assert_ends};

#[test]
fn a_job_is_stopped_with_a_savepoint_and_is_left_running_when_none_can_be_taken() {
    let flink = Flink::builder().task_manager().start();
    let id = flink.submit_with(
        "orders",
        &json!({"execution.checkpointing.interval": "1 h"}),
    );
    let stateless = flink.submit("plain");
    let await_running = || {
        let runs = |job: &serde_json::Value| {
            job["tasks"]["total"] != 0 && job["tasks"]["running"] == job["tasks"]["total"]
        };
        eventually("every task runs", || flink.jobs().iter().all(runs));
    };
    await_running();
    let cluster = Cluster::new().at(flink.url());
    let folder = scratch_dir("savepoints");
    cluster.mount(folder.path());
    std::fs::write(folder.path().join("a-file"), "").unwrap();
    let directory = |name: &str| format!("file:{}", folder.path().join(name).display());

    assert_ends(
        &cluster.drain(&["--yes"]),
        1,
        &["give --savepoint-dir", "--discard-state"],
    );
    assert_ends(
        &cluster.drain(&["--dry-run", "--discard-state"]),
        0,
        &[
            &format!("({id}): cancel it with no savepoint, and DISCARD its state"),
            &format!("({stateless}): cancel it; it has no state"),
        ],
    );
    let unwritable = cluster.drain(&["--yes", "--savepoint-dir", &directory("a-file/below")]);
    assert_ends(&unwritable, 1, &["No savepoint of orders", "Exception"]);
    await_running();

    let stopped = cluster.drain(&["--yes", "--savepoint-dir", &directory("good")]);
    assert_ends(&stopped, 0, &["Savepoint of plain", "is FINISHED"]);
    let prefix = format!("Savepoint of orders ({id}): file:");
    let path = stopped
        .stdout
        .lines()
        .find_map(|line| line.strip_prefix(&prefix))
        .unwrap();
    assert!(Path::new(path).join("_metadata").is_file(), "{path}");

    // Someone whose first drain was cut off before it printed the path still gets it.
    assert_ends(&cluster.drain(&[]), 0, &["from an earlier drain", path]);
}
