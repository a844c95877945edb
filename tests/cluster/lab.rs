//! The lab's own tests.

use std::io::{BufRead, BufReader};
use std::path::Path;
use std::process::{Command, Stdio};

use rustix::process::{Pid, kill_process};
use serde_json::json;
use weir_lab::*;

#[test]
fn the_fixtures_are_valid_and_kubectl_sees_them() {
    let plane = ControlPlane::shared();
    let (api, namespace) = (plane.admin(), plane.namespace("fixtures"));
    let strict = api.query("fieldValidation=Strict");
    fixtures::deploy(&strict, &fixtures::session_cluster(&namespace, "session"));
    fixtures::deploy(&strict, &fixtures::application(&namespace, "application"));
    let job = fixtures::deploy(
        &strict,
        &fixtures::session_job(&namespace, "job", "session"),
    );
    assert_eq!(job["status"]["observedGeneration"], 1);
    let listed = plane
        .kubectl(&[
            "get",
            "flinkdeployments,services",
            "-n",
            &namespace,
            "-o",
            "name",
        ])
        .ok();
    assert_eq!(listed.lines().count(), 4, "{listed}");
    assert_eq!(
        api.manager("ci")
            .apply(&fixtures::session_cluster(&namespace, "applied"))
            .code,
        201
    );
}

#[test]
fn spark_crds_can_come_later() {
    let plane = ControlPlane::builder().crds(&[]).minimal_crds().start();
    plane.install(Crds::ApacheSpark);
    plane.install(Crds::KubeflowSpark);
    assert!(
        plane
            .admin()
            .list("spark.apache.org/v1", "SparkCluster", "")
            .is_empty()
    );
}

#[test]
fn a_pod_token_names_its_pod_and_has_only_the_rights_given() {
    let plane = ControlPlane::shared();
    let (admin, namespace) = (plane.admin(), plane.namespace("token"));
    let pod = admin.with_token(&admin.pod_token(&namespace, "ci", "runner"));
    let map = object("v1", "ConfigMap", &namespace, "made-by-ci");
    assert_eq!(pod.create(&map).code, 403);
    admin.make_admin(&format!("system:serviceaccount:{namespace}:ci"));
    pod.create(&map).ok();
    let event = eventually_some("the write is in the audit log", || {
        plane
            .audit_log()
            .into_iter()
            .find(|event| event["objectRef"]["name"] == "made-by-ci")
    });
    assert_eq!(
        event["user"]["extra"]["authentication.kubernetes.io/pod-name"],
        json!(["runner"])
    );
}

#[test]
fn a_registration_is_in_effect_at_once_and_for_its_namespace_only() {
    let plane = ControlPlane::shared();
    let (inside, outside) = (plane.namespace("inside"), plane.namespace("outside"));
    let mut configuration = object(
        "admissionregistration.k8s.io/v1",
        "ValidatingWebhookConfiguration",
        "",
        "absent",
    );
    configuration["webhooks"] = json!([{
        "name": "absent.lab.weir.dev", "sideEffects": "None", "admissionReviewVersions": ["v1"],
        "clientConfig": {"url": format!("https://127.0.0.1:{}/", free_port())},
        "rules": [{"apiGroups": [""], "apiVersions": ["v1"], "resources": ["secrets"], "operations": ["CREATE"]}],
    }]);
    let create_in = |namespace| {
        plane
            .admin()
            .dry_run()
            .create(&object("v1", "Secret", namespace, "s"))
    };
    let registration = Registration::new(plane, vec![configuration], &[&inside]);
    assert!(create_in(&inside).message().contains("absent.lab.weir.dev"));
    create_in(&outside).ok();
    registration.remove();
    create_in(&inside).ok();
}

#[test]
fn a_deleted_namespace_goes_away() {
    let plane = ControlPlane::shared();
    let namespace = object("v1", "Namespace", "", &plane.namespace("doomed"));
    plane.admin().delete(&namespace).ok();
    eventually("the namespace is gone", || {
        plane.admin().find(&namespace).is_none()
    });
}

#[test]
fn an_api_server_keeps_its_data_through_a_pause_and_a_restart() {
    let plane = ControlPlane::builder().crds(&[]).start();
    let namespace = object("v1", "Namespace", "", &plane.namespace("kept"));
    plane.pause();
    assert!(!plane.admin().http().impatient().answers("/readyz"));
    plane.resume();
    plane.admin().get(&namespace).ok();
    plane.stop();
    assert!(!plane.admin().http().answers("/readyz"));
    plane.restart();
    plane.admin().get(&namespace).ok();
}

#[test]
fn a_missing_series_is_not_taken_for_zero() {
    let weir = Weir::at(env!("CARGO_BIN_EXE_weir")).start();
    let decisions = |labels| weir.find_metric("weir_decisions_total", labels);
    assert_eq!(decisions(&[r#"verdict="refused""#]), Some(0.0));
    assert_eq!(decisions(&[r#"verdict="denied""#]), None);
    assert_eq!(weir.find_metric("weir_decisions", &[]), None);
}

#[test]
fn promtool_is_found_or_installed() {
    let version = run(Tool::Promtool.command().arg("--version"));
    assert!(
        version.to_string().contains("promtool, version"),
        "{version}"
    );
}

fn runs_and_cancels_a_job(flink: &Flink) {
    let id = flink.submit("orders");
    assert_eq!(flink.jobs()[0]["name"], "orders");
    eventually("the job runs", || flink.state(&id) == "RUNNING");
    flink.cancel(&id);
}

#[test]
fn flink_1_runs_a_job_on_a_task_manager() {
    runs_and_cancels_a_job(&Flink::builder().task_manager().start());
}

#[test]
fn flink_2_takes_a_job_without_a_task_manager() {
    runs_and_cancels_a_job(&Flink::builder().version(FLINK_2).start());
}

#[test]
fn the_fake_server_follows_its_script() {
    let server = FakeServer::start(|request| match request.path.as_str() {
        "/huge" => Answer::Huge(1 << 20),
        "/away" => Answer::Redirect("/huge".into()),
        "/nonsense" => Answer::Raw(b"nonsense\r\n\r\n".to_vec()),
        _ => Answer::Status(503, request.body.clone()),
    });
    let http = Http::new(&server.url());
    assert_eq!(http.get("/huge").ok(), json!({"jobs": []}));
    assert_eq!(http.get("/away").code, 307);
    assert!(http.try_send("GET", "/nonsense", "", b"").is_err());
    assert_eq!(
        http.send("POST", "/", "", b"no leader").to_string(),
        "503 no leader"
    );
    assert_eq!(server.requests().len(), 4);
}

/// Runs again in a process of its own for each ending, where it leaks a frozen server, a grandchild
/// and a folder.
#[test]
fn nothing_outlives_the_test_process_however_it_ends() {
    if let Ok(ending) = std::env::var("LAB_TEST_ENDING") {
        leak_and_end(&ending);
        return;
    }
    for (ending, signal) in [
        ("return", None),
        ("panic", None),
        ("wait", Some(Signal::INT)),
        ("wait", Some(Signal::KILL)),
    ] {
        let mut child = Command::new(std::env::current_exe().unwrap())
            .args([
                "--exact",
                "lab::nothing_outlives_the_test_process_however_it_ends",
                "--nocapture",
            ])
            .env("LAB_TEST_ENDING", ending)
            .stdout(Stdio::null())
            .stderr(Stdio::piped())
            .spawn()
            .unwrap();
        let mut lines = BufReader::new(child.stderr.take().unwrap()).lines();
        let [server, grandchild, folder] = [(); 3].map(|()| lines.next().unwrap().unwrap());
        if let Some(signal) = signal {
            assert!(is_alive(&server) && is_alive(&grandchild) && Path::new(&folder).exists());
            kill_process(Pid::from_child(&child), signal).unwrap();
            // A shell starts background jobs with SIGINT ignored.
            within(std::time::Duration::from_secs(2), || {
                child.try_wait().unwrap()
            });
            child.kill().unwrap();
        }
        child.wait().unwrap();
        eventually(&format!("all is gone after {ending} {signal:?}"), || {
            !is_alive(&server)
                && !is_alive(&grandchild)
                && !Path::new(&folder).parent().unwrap().exists()
        });
    }
}

fn leak_and_end(ending: &str) {
    let mut shell = command("sh");
    shell.args(["-c", "sleep 600 & echo $!; wait"]);
    let server = Box::leak(Box::new(Process::start("a server", shell)));
    server.wait_until("it has a child", || server.log().ends_with('\n'));
    server.signal(Signal::STOP);
    eprintln!(
        "{}\n{}{}",
        server.pid(),
        server.log(),
        scratch_dir("leaked").keep().display()
    );
    match ending {
        "panic" => panic!("on purpose"),
        "wait" => std::thread::sleep(PATIENCE),
        _ => {}
    }
}

fn is_alive(pid: &str) -> bool {
    let state = run(command("ps").args(["-o", "stat=", "-p", pid])).stdout;
    !state.trim().is_empty() && !state.trim().starts_with('Z')
}
