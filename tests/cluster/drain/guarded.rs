//! `drain` beside `state-loss`: weir admits what a drain writes, and each command that it prints.

use serde_json::{Value, json};
use weir_lab::{ControlPlane, FakeServer, Output, Process, Weir, fixtures, run, says, text};

use super::cluster::{Cluster, assert_ends};
use super::managed_savepoints::{answer, job_manager_with_no_jobs, saved_at};

const KINDS: [&str; 2] = ["flinkdeployment", "flinksessionjob"];
/// This weir is registered by URL, so `drain` cannot find its configuration.
const FLAGS: [&str; 3] = ["--yes", "--config", "/dev/null"];

struct Scene {
    cluster: Cluster,
    _servers: (Weir, FakeServer),
}

impl Scene {
    fn new() -> Self {
        let (plane, job_manager) = (ControlPlane::shared(), job_manager_with_no_jobs());
        let cluster = Cluster::new().at(&job_manager.url());
        let weir = Weir::at(env!("CARGO_BIN_EXE_weir")).cluster(plane);
        let weir = weir.jobmanager_url(&job_manager.url()).start();
        weir.register(plane, &cluster.namespace);
        Self {
            cluster,
            _servers: (weir, job_manager),
        }
    }

    /// A running job that takes checkpoints, and its label.
    fn job(&self, kind: &str, mode: Option<&str>, is_protected: bool) -> (Value, String) {
        let (namespace, name) = (&self.cluster.namespace, mode.unwrap_or("no-mode"));
        let mut job = match kind {
            "flinkdeployment" => fixtures::application(namespace, name),
            _ => fixtures::session_job(namespace, name, "etl"),
        };
        let keys = json!({
            "execution.checkpointing.interval": "1 min",
            "state.checkpoints.dir": "s3://checkpoints",
            "state.savepoints.dir": "s3://savepoints",
        });
        let additions = json!({
            "metadata": {"annotations": {"weir.dev/protect-state": is_protected.then_some("true")}},
            "spec": {"job": {"upgradeMode": mode}, "flinkConfiguration": keys},
        });
        json_patch::merge(&mut job, &additions);
        let job = fixtures::deploy(&self.cluster.api, &job);
        fixtures::release(&self.cluster.api, &job);
        (job, format!("{kind}/{name}"))
    }

    fn start(&self, label: &str, flags: &[&str]) -> Process {
        Process::start(
            "weir drain",
            self.cluster.command_for(label, &[&FLAGS, flags].concat()),
        )
    }

    fn drain(&self, label: &str, flags: &[&str]) -> Output {
        run(&mut self.cluster.command_for(label, &[&FLAGS, flags].concat()))
    }

    fn spec(&self, job: &Value) -> Value {
        self.cluster.api.get(job).ok()["spec"].take()
    }

    #[track_caller]
    fn assert_delete_is_refused(&self, job: &Value) {
        says(
            self.cluster.api.delete(job).message(),
            &["denied the request: state-loss: "],
        );
    }
}

/// Runs those that start with `start`, of which there must be `count`.
#[track_caller]
fn run_printed(output: &str, start: &str, count: usize) {
    let lines = output.lines().map(str::trim);
    let commands = Vec::from_iter(lines.filter(|line| line.starts_with(start)));
    assert_eq!(commands.len(), count, "{output}");
    for command in commands {
        run(ControlPlane::shared().command("sh").args(["-c", command])).ok();
    }
}

#[test]
fn a_protected_job_is_saved_and_may_then_be_deleted() {
    let scene = Scene::new();
    for kind in KINDS {
        for mode in [None, Some("stateless"), Some("savepoint")] {
            let (job, label) = scene.job(kind, mode, true);
            scene.assert_delete_is_refused(&job);
            let drain = scene.start(&label, &[]);
            answer(&scene.cluster, &drain, &job, saved_at("s3://saved"));
            assert!(drain.wait().success(), "{}", drain.log());
            run_printed(&drain.log(), "kubectl delete", 1);
            assert_eq!(scene.cluster.api.find(&job), None);
        }
    }
}

#[test]
fn a_session_clusters_protected_job_is_saved_and_deleted_and_the_cluster_may_follow() {
    let scene = Scene::new();
    let (job, label) = scene.job("flinksessionjob", None, true);
    fixtures::release(&scene.cluster.api, &scene.cluster.stored);
    let drain = scene.start("etl", &[]);
    answer(&scene.cluster, &drain, &job, saved_at("s3://saved"));
    assert!(drain.wait().success(), "{}", drain.log());
    says(
        &drain.log(),
        &[
            &format!("Savepoint of {label}: s3://saved"),
            &format!("Deleted {label}"),
        ],
    );
    run_printed(&drain.log(), "kubectl delete flinkdeployment/etl", 1);
}

#[test]
fn discarding_stops_at_a_protected_job_and_works_once_the_printed_command_has_lifted_that() {
    let scene = Scene::new();
    for kind in KINDS {
        let (job, label) = scene.job(kind, Some("savepoint"), true);
        let held = scene.drain(&label, &["--discard-state"]);
        assert_ends(&held, 1, &[&format!("{label} is protected")]);
        assert_eq!(scene.spec(&job), job["spec"]);
        run_printed(&held.stdout, "kubectl annotate", 1);
        assert_ends(
            &scene.drain(&label, &["--discard-state", "--dry-run"]),
            0,
            &["DISCARD its state"],
        );
    }
}

#[test]
fn an_ordinary_job_loses_its_state_only_by_discarding_whoever_chose_its_mode() {
    let scene = Scene::new();
    let api = &scene.cluster.api;
    for kind in KINDS {
        for mode in [None, Some("stateless"), Some("savepoint")] {
            let (job, label) = scene.job(kind, mode, false);
            assert_ends(
                &scene.drain(&label, &["--dry-run"]),
                0,
                &["suspend it with a savepoint"],
            );
            let drain = scene.start(&label, &["--discard-state"]);
            drain.wait_until("it suspends the job", || drain.log().contains("Suspending"));
            let stored = api.get(&job).ok();
            assert_eq!(text(&stored, "/spec/job/upgradeMode"), "stateless");
            let mut status = fixtures::deployed_status(&stored);
            status["jobStatus"]["state"] = "CANCELED".into();
            api.status()
                .merge_patch(&job, &json!({"status": status}))
                .ok();
            assert!(drain.wait().success(), "{}", drain.log());
            says(&drain.log(), &["DISCARD its state", "Warning: state-loss"]);
            run_printed(&drain.log(), "kubectl delete", 1);
        }
    }
}

#[test]
fn a_suspension_that_failed_can_be_withdrawn_by_the_printed_command() {
    for is_protected in [true, false] {
        let scene = Scene::new();
        for kind in KINDS {
            for mode in ["stateless", "savepoint"] {
                let (job, label) = scene.job(kind, Some(mode), is_protected);
                let drain = scene.start(&label, &["--savepoint-dir", "s3://elsewhere"]);
                answer(&scene.cluster, &drain, &job, json!({"error": "no room"}));
                assert_eq!(drain.wait().code(), Some(1), "{}", drain.log());
                run_printed(&drain.log(), "kubectl", 2);
                let mut running = job["spec"].clone();
                running["job"]["state"] = "running".into();
                assert_eq!(scene.spec(&job), running);
            }
        }
    }
}

#[test]
fn a_failed_job_holds_up_its_cluster_until_the_printed_commands_give_it_up() {
    for (is_protected, commands) in [(true, 2), (false, 1)] {
        let scene = Scene::new();
        let (job, _) = scene.job("flinksessionjob", Some("savepoint"), is_protected);
        let failed = json!({"status": {"jobStatus": {"state": "FAILED", "upgradeSavepointPath": "s3://old"}}});
        scene.cluster.api.status().merge_patch(&job, &failed).ok();
        let held = scene.drain("etl", &[]);
        assert_ends(
            &held,
            1,
            &["cannot be saved, because it is FAILED", "s3://old"],
        );
        assert_eq!(scene.spec(&job), job["spec"]);
        run_printed(&held.stdout, "kubectl", commands);
        assert_ends(&scene.drain("etl", &[]), 0, &["No job is left"]);
    }
}
