//! A job that counts: its state is kept, lost and brought back, in each way that the operator can run it.

use serde_json::{Value, json};
use weir_lab::{cpu_turn, run, says, text, yaml_documents};

use crate::cluster::{
    assert_refused, assert_silent, assert_warned, binary, setting, tool, wait_for, weir,
};
use crate::flink::{JOBS, application, counts, delete, wait_until_running};

/// It prints its counts under the name of its `run`.
fn counter(name: &str, run: &str, upgrade_mode: &str) -> Value {
    let keys = json!({
        "execution.checkpointing.interval": "3 s",
        "state.checkpoints.dir": "file:///state/weir-e2e/checkpoints",
        "state.savepoints.dir": "file:///state/weir-e2e/savepoints",
    });
    let job = json!({"args": [run], "upgradeMode": upgrade_mode, "entryClass": "Counter"});
    with(
        application(name),
        json!({"spec": {"flinkConfiguration": keys, "job": job}}),
    )
}

fn with(mut manifest: Value, patch: Value) -> Value {
    json_patch::merge(&mut manifest, &patch);
    manifest
}

fn rest(name: &str, path: &str) -> Value {
    let id = JOBS.get(&format!("flinkdeployment/{name}"))["status"]["jobStatus"]["jobId"].take();
    let url = format!(
        "/api/v1/namespaces/{}/services/{name}-rest:8081/proxy/jobs/{}{path}",
        JOBS.0,
        id.as_str().unwrap_or_default()
    );
    serde_json::from_str(&JOBS.kubectl(&format!("get --raw {url}")).stdout).unwrap_or_default()
}

/// The run's first count, and a later one that a checkpoint holds.
fn checkpointed(name: &str, run: &str) -> (u64, u64) {
    counts(name, run);
    wait_until_running(&format!("flinkdeployment/{name}"));
    let counted = counts(name, run);
    let completed = || rest(name, "/checkpoints")["counts"]["completed"].as_u64();
    let before = wait_for("the JobManager's answer", completed);
    // The answer is cached, and one checkpoint may have been under way.
    wait_for("further checkpoints", || {
        completed().filter(|now| *now > before + 2)
    });
    (counted[0], counted[counted.len() - 1])
}

/// Asserts that `run` goes on from `reached`, and returns what it reaches itself.
#[track_caller]
fn goes_on(name: &str, run: &str, reached: u64) -> u64 {
    let (first, last) = checkpointed(name, run);
    println!("{name} had counted to {reached}, and as {run} goes on from {first}");
    assert!(first > reached);
    last
}

fn assert_healthy(name: &str) {
    let explained = weir(&format!("explain flinkdeployment/{name} -n {}", JOBS.0));
    println!("{explained}");
    says(
        &explained.ok(),
        &["Nothing that weir could see", "known from its JobManager"],
    );
}

/// What a person does with a bucket's listing.
fn highest_checkpoint(name: &str, folder: &str) -> u64 {
    let list = format!("ls {}/chk-*/_metadata", folder.trim_start_matches("file:"));
    let pod = json!({"spec": {
        "containers": [{"name": "ls", "image": setting("WEIR_E2E_FLINK_IMAGE"), "command": ["sh", "-c", list], "volumeMounts": [{"name": "state", "mountPath": "/state"}]}],
        "volumes": application(name)["spec"]["podTemplate"]["spec"]["volumes"],
    }});
    let mut kubectl = JOBS.command(
        "kubectl",
        &format!("run ls-{name} --image=unused --restart=Never --rm --attach --quiet"),
    );
    let files = run(kubectl.arg(format!("--overrides={pod}"))).ok();
    let numbers = files.lines().filter_map(|file| {
        file.rsplit_once("/chk-")?
            .1
            .strip_suffix("/_metadata")?
            .parse()
            .ok()
    });
    numbers
        .max()
        .unwrap_or_else(|| panic!("no checkpoint in {folder}: {files}"))
}

/// Does what `weir restore` prints, and knows nothing else of the job but its manifest.
fn restore(manifest: Value) {
    let name = text(&manifest, "/metadata/name").to_owned();
    let command = |page: &str, start: &str| {
        page.lines()
            .map(str::trim)
            .find(|line| line.starts_with(start))
            .map(str::to_owned)
    };
    let shell = |line: &str| {
        run(tool("sh", "-c")
            .arg(format!("weir() {{ \"$0\" \"$@\"; }}; {line}"))
            .arg(binary()))
        .ok()
    };
    let mut page = weir(&format!("restore flinkdeployment/{name} -n {}", JOBS.0)).stdout;
    println!("{page}");
    if let Some(again) = command(&page, "weir restore") {
        let folder = again
            .rsplit(' ')
            .next()
            .and_then(|path| path.strip_suffix("/chk-N"))
            .expect("a folder");
        page = shell(&again.replace(
            "chk-N",
            &format!("chk-{}", highest_checkpoint(&name, folder)),
        ));
        println!("{page}");
    }
    let after = page
        .split_once("in its manifest:\n")
        .expect("the lines of the manifest")
        .1;
    let lines: Vec<_> = after
        .lines()
        .take_while(|line| line.starts_with("    "))
        .collect();
    if let Some(delete) = command(&page, "kubectl delete") {
        shell(&delete);
    }
    let applied = JOBS.apply(&with(manifest, yaml_documents(&lines.join("\n")).remove(0)));
    println!("{applied}");
    applied.ok();
}

#[test]
fn the_count_comes_back_after_a_stateless_upgrade_and_after_a_delete() {
    let _turn = cpu_turn();
    let manifest = |run, upgrade_mode| counter("counter", run, upgrade_mode);
    assert_silent(&JOBS.apply(&manifest("first", "savepoint")));
    let (_, reached) = checkpointed("counter", "first");

    let losing = manifest("empty", "stateless");
    let annotate = "annotate flinkdeployment/counter weir.dev/protect-state";
    JOBS.kubectl(&format!("{annotate}=true")).ok();
    assert_refused(&JOBS.apply(&losing), "state-loss", "stateless");
    JOBS.kubectl(&format!("{annotate}-")).ok();
    assert_warned(&JOBS.apply(&losing), "state-loss", "/weir-e2e/checkpoints/");
    assert_eq!(counts("counter", "empty")[0], 0);
    wait_until_running("flinkdeployment/counter");
    restore(manifest("restored", "stateless"));
    let reached = goes_on("counter", "restored", reached);

    delete("counter");
    restore(manifest("created", "stateless"));
    goes_on("counter", "created", reached);
    assert_healthy("counter");
    delete("counter");
}

#[test]
fn with_ha_the_count_outlives_an_upgrade_and_comes_back_when_the_ha_data_is_lost() {
    let _turn = cpu_turn();
    let keys = json!({"high-availability": "kubernetes", "high-availability.storageDir": "file:///state/weir-e2e/ha"});
    let manifest = |run| {
        with(
            counter("ha", run, "last-state"),
            json!({"spec": {"flinkConfiguration": keys}}),
        )
    };
    assert_silent(&JOBS.apply(&manifest("first")));
    let (_, reached) = checkpointed("ha", "first");

    let predicted = JOBS.send("apply --dry-run=server", &manifest("second"));
    assert_warned(&predicted, "state-loss", "restarts from");
    assert_silent(&JOBS.apply(&manifest("second")));
    let reached = goes_on("ha", "second", reached);
    assert_healthy("ha");

    // A JobManager that still ran would write its ConfigMaps again.
    JOBS.kubectl("scale deployment/ha --replicas=0").ok();
    JOBS.kubectl("wait --for=delete pod --selector=app=ha,component=jobmanager --timeout=5m")
        .ok();
    JOBS.kubectl("delete configmaps,deployments --selector=app=ha")
        .ok();
    let explained = wait_for("explain to give the way back", || {
        let page = weir(&format!("explain flinkdeployment/ha -n {}", JOBS.0)).stdout;
        let wrong = page.split("Problems in the spec").next()?;
        wrong.contains("weir restore").then_some(page)
    });
    println!("{explained}");
    restore(manifest("restored"));
    goes_on("ha", "restored", reached);
    delete("ha");
}

#[test]
fn in_standalone_mode_a_savepoint_keeps_the_count_and_a_deleted_job_gets_it_back() {
    let _turn = cpu_turn();
    let manifest = |run| {
        with(
            counter("standalone", run, "savepoint"),
            json!({"spec": {"mode": "standalone"}}),
        )
    };
    assert_silent(&JOBS.apply(&manifest("first")));
    let (_, reached) = checkpointed("standalone", "first");

    let predicted = JOBS.send("apply --dry-run=server", &manifest("second"));
    assert_warned(&predicted, "state-loss", "restarts from a savepoint");
    assert_silent(&JOBS.apply(&manifest("second")));
    let reached = goes_on("standalone", "second", reached);
    assert_healthy("standalone");

    delete("standalone");
    restore(manifest("created"));
    goes_on("standalone", "created", reached);
    delete("standalone");
}

#[test]
fn the_autoscaler_rescales_a_guarded_job_in_place_and_may_not_be_left_to_empty_it() {
    let _turn = cpu_turn();
    let keys = json!({
        "job.autoscaler.enabled": "true",
        "job.autoscaler.stabilization.interval": "10 s",
        "job.autoscaler.metrics.window": "30 s",
        "job.autoscaler.vertex.max-parallelism": "2",
        // The operator does not see this, and without the key that weir adds it would restart the job to rescale it.
        "kubernetes.jobmanager.entrypoint.args": "-Djobmanager.scheduler=Adaptive",
    });
    let mut manifest = with(
        counter("scaled", "first", "savepoint"),
        json!({"spec": {"flinkConfiguration": keys}}),
    );
    JOBS.apply(&manifest).ok();
    counts("scaled", "first");
    let job_manager = || {
        JOBS.get("pods --selector=app=scaled,component=jobmanager")["items"][0]["metadata"]["uid"]
            .take()
    };
    let before = job_manager();
    wait_for("the autoscaler to double it", || {
        (rest("scaled", "")["vertices"][0]["parallelism"] == 2).then_some(())
    });
    wait_until_running("flinkdeployment/scaled");
    assert_eq!(job_manager(), before, "it was restarted");
    assert_healthy("scaled");
    assert_silent(&JOBS.send("apply --dry-run=server", &manifest));

    manifest["spec"]["job"]["upgradeMode"].take();
    assert_refused(&JOBS.apply(&manifest), "state-loss", "autoscaler");
    delete("scaled");
}
