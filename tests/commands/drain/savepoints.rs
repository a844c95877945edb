use std::path::Path;

use weir_lab::{Flink, eventually, scratch_dir};

use super::cluster::{Cluster, assert_ends};

#[test]
fn a_job_is_stopped_with_a_savepoint_and_is_left_running_when_none_can_be_taken() {
    let flink = Flink::builder().task_manager().start();
    let id = flink.submit("orders");
    let await_running = || {
        eventually("every task runs", || {
            let tasks = &flink.jobs()[0]["tasks"];
            tasks["total"] != 0 && tasks["running"] == tasks["total"]
        });
    };
    await_running();
    let cluster = Cluster::new().at(flink.url());
    let folder = scratch_dir("savepoints");
    std::fs::write(folder.path().join("a-file"), "").unwrap();
    let directory = |name: &str| format!("file:{}", folder.path().join(name).display());

    assert_ends(
        &cluster.drain(&["--yes", "--savepoint"]),
        1,
        &["give --savepoint-dir", "Left running: 1 job"],
    );
    let unwritable = cluster.drain(&["--yes", "--savepoint-dir", &directory("a-file/below")]);
    assert_ends(&unwritable, 1, &["No savepoint of orders", "Exception"]);
    await_running();

    let stopped = cluster.drain(&["--yes", "--savepoint-dir", &directory("good")]);
    assert_ends(&stopped, 0, &["Stop 1 job with a savepoint", "is FINISHED"]);
    let prefix = format!("Savepoint of orders ({id}): file:");
    let path = stopped
        .stdout
        .lines()
        .find_map(|line| line.strip_prefix(&prefix))
        .unwrap();
    assert!(Path::new(path).join("_metadata").is_file(), "{path}");

    // Someone whose first drain was cut off before it printed the path still gets it.
    assert_ends(
        &cluster.drain(&["--savepoint"]),
        0,
        &["from an earlier drain", path],
    );
}
