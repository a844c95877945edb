//! Real Flink jobs under the real operator, with weir as the only webhook.

use serde_json::{Value, json};
use weir_lab::{cpu_turn, text};

use crate::cluster::{assert_refused, assert_silent, assert_warned, wait_for, weir};
use crate::flink::{
    JAR, JOBS, application, counts, delete, oversized_heap, session_cluster, session_job,
    wait_until_running,
};

fn annotation(name: &str, key: &str) -> String {
    wait_for(&format!("{key} on {name}"), || {
        let deployment = JOBS.get(&format!("flinkdeployment/{name}"));
        let value = deployment["metadata"]["annotations"][key].as_str();
        value.map(str::to_owned)
    })
}

#[test]
fn without_the_operators_webhook_a_bad_spec_is_refused_and_a_sound_one_runs() {
    let _turn = cpu_turn();
    let kinds = "validatingwebhookconfigurations,mutatingwebhookconfigurations,crds";
    let installed = JOBS.kubectl(&format!("get {kinds} --output=name")).ok();
    for unwanted in ["flink-operator", "cert-manager"] {
        assert!(!installed.contains(unwanted), "{installed}");
    }

    // Only the operator's ConfigMap can prove that its defaults have no such directory.
    let mut bad = application("sound");
    bad["spec"]["job"]["upgradeMode"] = "savepoint".into();
    assert_refused(&JOBS.apply(&bad), "invalid-spec", "state.checkpoints.dir");

    assert_silent(&JOBS.apply(&application("sound")));
    wait_until_running("flinkdeployment/sound");
    assert_eq!(counts("sound", "sound")[0], 0);
    delete("sound");
}

#[test]
fn a_heap_above_the_limit_gets_a_warning_and_its_oom_kill_is_reported() {
    let _turn = cpu_turn();
    let applied = JOBS.apply(&oversized_heap("heap"));
    assert_warned(&applied, "invalid-spec", "OOM-killed");

    let report = annotation("heap", "weir.dev/crash-loop");
    // Some runtimes give the reason `Error`, but the exit code is the same.
    assert!(
        report.contains("137") && report.contains("memory"),
        "{report}"
    );
    println!("{report}");
    let deployment = JOBS.get("flinkdeployment/heap");
    let uid = text(&deployment, "/metadata/uid");
    let events =
        format!("events --field-selector=reason=JobManagerCrashLoop,involvedObject.uid={uid}");
    let event = wait_for("the Event", || JOBS.get(&events)["items"].get(0).cloned());
    assert!(text(&event, "/message").contains("137"), "{event}");
    delete("heap");
}

#[test]
fn a_blocked_delete_is_refused_and_goes_through_after_a_drain() {
    let _turn = cpu_turn();
    assert_silent(&JOBS.apply(&session_cluster("etl")));
    assert_silent(&JOBS.apply(&session_job("orders", "etl")));
    wait_until_running("flinksessionjob/orders");
    let submit = format!("flink run -d -t remote -Drest.address=etl-rest {JAR} unmanaged");
    JOBS.kubectl(&format!("exec deployment/etl -- {submit}"))
        .ok();
    counts("etl", "unmanaged");
    // weir's pod can learn this only from the JobManager's Service.
    annotation("etl", "weir.dev/observed-scheduler");

    let drain = format!("drain flinkdeployment/etl -n {}", JOBS.0);
    let refused = JOBS.kubectl("delete flinkdeployment/etl --wait=false");
    assert_refused(&refused, "blocked-delete", &format!("weir {drain}"));

    println!("{}", weir(&format!("{drain} --yes")).ok());
    assert_eq!(JOBS.get("flinksessionjobs")["items"], json!([]));
    let service = format!("/api/v1/namespaces/{}/services/etl-rest:8081", JOBS.0);
    let overview = JOBS.kubectl(&format!("get --raw {service}/proxy/jobs/overview"));
    let overview: Value = serde_json::from_str(&overview.ok()).unwrap();
    let jobs = overview["jobs"].as_array().unwrap();
    let states: Vec<_> = jobs.iter().map(|job| text(job, "/state")).collect();
    assert_eq!(states, ["CANCELED", "CANCELED"], "{overview}");
    delete("etl");
}
