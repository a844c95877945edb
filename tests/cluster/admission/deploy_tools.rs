//! Deletes as Helm, Flux, Argo CD and Kubernetes' own controllers send them.

use std::sync::Mutex;
use std::sync::mpsc::channel;
use std::time::Duration;

use serde_json::{Value, json};
use tempfile::TempDir;
use weir_lab::{
    Answer, FakeServer, Output, PATIENCE, Tool, eventually_some, fixtures, object, run,
    scratch_dir, text,
};

use super::blocked_delete::{RULE, with_idle_job_manager};
use crate::guarded::{Guarded, changed, passed, refused, says, warned};

/// A Helm release with a running session cluster and one session job, until its value `keep` is false.
struct Pipeline {
    guarded: Guarded,
    helm: Tool,
    chart: TempDir,
    cluster: Value,
    job: Value,
    _job_manager: FakeServer,
}

impl Pipeline {
    fn install(helm: Tool, config: &str) -> Self {
        let (guarded, job_manager) = with_idle_job_manager(config);
        let chart = scratch_dir("chart");
        let cluster = fixtures::session_cluster(&guarded.namespace, "etl");
        let job = fixtures::session_job(&guarded.namespace, "orders", "etl");
        let write = |name, text: &str| std::fs::write(chart.path().join(name), text).unwrap();
        std::fs::create_dir(chart.path().join("templates")).unwrap();
        write(
            "Chart.yaml",
            "{apiVersion: v2, name: pipeline, version: 1.0.0}",
        );
        write("values.yaml", "keep: true");
        write(
            "templates/all.yaml",
            &format!("{{{{ if .Values.keep }}}}\n{cluster:#}\n---\n{job:#}\n{{{{ end }}}}\n"),
        );
        let pipeline = Self {
            guarded,
            helm,
            chart,
            cluster,
            job,
            _job_manager: job_manager,
        };
        pipeline.upgrade("keep=true").ok();
        let finalizers = json!({"metadata": {"finalizers": [fixtures::DEPLOYMENT_FINALIZER]}});
        pipeline
            .guarded
            .api
            .merge_patch(&pipeline.cluster, &finalizers)
            .ok();
        pipeline.guarded.reconcile(&pipeline.cluster);
        pipeline
    }

    fn helm(&self, arguments: &[&str]) -> Output {
        let mut helm = self.guarded.plane.command(self.helm.path());
        run(helm.args(arguments).args(["-n", &self.guarded.namespace]))
    }

    fn upgrade(&self, value: &str) -> Output {
        let chart = self.chart.path().to_str().unwrap();
        self.helm(&["upgrade", "--install", "pipeline", chart, "--set", value])
    }

    fn cluster_is_terminating(&self) -> bool {
        self.guarded.api.get(&self.cluster).ok()["metadata"]["deletionTimestamp"].is_string()
    }

    fn message(&self, verdict: &str) -> String {
        let is_it = |record: &Value| record["rule"] == RULE && record["verdict"] == verdict;
        text(&self.guarded.weir.audit_record(is_it), "/message").to_owned()
    }
}

#[test]
fn helm_drops_or_uninstalls_a_cluster_together_with_its_jobs() {
    let ways: [fn(&Pipeline) -> Output; 2] = [
        |it| it.upgrade("keep=false"),
        |it| it.helm(&["uninstall", "pipeline"]),
    ];
    for (helm, remove) in [Tool::Helm3, Tool::Helm4]
        .into_iter()
        .flat_map(|helm| ways.map(|way| (helm, way)))
    {
        let pipeline = Pipeline::install(helm, "");

        remove(&pipeline).ok();

        assert!(pipeline.cluster_is_terminating(), "{helm:?}");
        assert_eq!(pipeline.guarded.api.find(&pipeline.job), None, "{helm:?}");
    }
}

#[test]
fn a_delete_within_a_release_is_warned_of_with_the_jobs_names() {
    let pipeline = Pipeline::install(Tool::Helm4, "");

    let reply = pipeline.guarded.api.delete(&pipeline.cluster);

    says(
        &warned(&reply, RULE),
        &["1 FlinkSessionJob (orders) of its own Helm release"],
    );
}

#[test]
fn the_command_in_a_refusal_works_after_helm_3_has_swallowed_it() {
    let pipeline = Pipeline::install(Tool::Helm3, "blockedDelete: {refuseWithinRelease: true}");

    pipeline.upgrade("keep=false").ok();
    pipeline.upgrade("keep=false").ok();
    assert!(!pipeline.cluster_is_terminating());

    let message = pipeline.message("refused");
    let command = message
        .lines()
        .find(|line| line.starts_with("  kubectl delete flinkdeployment"))
        .unwrap();
    // Helm tries a few times, so the count is not fixed.
    let event = eventually_some("the refusal has an Event", || {
        pipeline
            .guarded
            .api
            .events(&pipeline.cluster, "DeleteRefused")
            .pop()
    });
    says(
        text(&event, "/message"),
        &["refuseWithinRelease", command.trim()],
    );
    run(pipeline
        .guarded
        .plane
        .command("sh")
        .args(["-c", &format!("{command} --wait=false")]))
    .ok();
    assert!(pipeline.cluster_is_terminating());
}

#[test]
fn a_service_account_that_deletes_what_flux_labelled_is_warned_and_a_person_is_refused() {
    let (guarded, _job_manager) = with_idle_job_manager("");
    let labels = json!({"metadata": {"labels": {"kustomize.toolkit.fluxcd.io/name": "apps"}}});
    let cluster = guarded
        .api
        .merge_patch(&guarded.cluster("etl"), &labels)
        .ok();
    guarded.session_job("orders", "etl");
    let tenant = format!("system:serviceaccount:{}:deployer", guarded.namespace);

    refused(&guarded.api.delete(&cluster), RULE);
    let reply = guarded.api.as_user(&tenant).delete(&cluster);

    says(&warned(&reply, RULE), &["(orders)", "does not retry"]);
}

#[test]
fn a_foreground_delete_is_refused_for_the_jobs_that_it_would_kill() {
    let job = json!({"jid": "a".repeat(32), "name": "copy u:hunter2@host", "state": "RUNNING"});
    let job_manager = FakeServer::always(Answer::Json(json!({"jobs": [job]})));
    let guarded = Guarded::with(|weir, _| weir.jobmanager_url(&job_manager.url()));
    guarded.cluster("etl");

    let output = guarded.plane.kubectl(&[
        "delete",
        "-n",
        &guarded.namespace,
        "--cascade=foreground",
        "flinkdeployment/etl",
    ]);

    says(
        &output.stderr,
        &[
            "denied the request: blocked-delete",
            "would kill 1 job",
            "\"copy <hidden>\"",
        ],
    );
    assert!(!output.stderr.contains("hang"), "{}", output.stderr);
}

#[test]
fn anyone_may_delete_a_cluster_in_a_terminating_namespace() {
    let (guarded, _job_manager) = with_idle_job_manager("");
    let cluster = guarded.cluster("etl");
    guarded.session_job("orders", "etl");
    // A namespace without this finalizer is left alone by the real controller, which has its usual name here.
    let namespace = object("v1", "Namespace", "", &guarded.namespace);
    let held = json!({"metadata": {"finalizers": ["example.org/hold"]}});
    let stored = guarded.api.merge_patch(&namespace, &held).ok();
    guarded
        .api
        .subresource("finalize")
        .put(&changed(&stored, "/spec/finalizers", json!([])))
        .ok();
    let controller = guarded.api.as_user("unusual-controller");
    refused(&controller.delete(&cluster), RULE);

    guarded.api.delete(&namespace).ok();
    passed(controller.delete(&cluster));

    let record = guarded.weir.audit_record(|record| {
        record["user"] == "unusual-controller" && record["verdict"] == "allowed"
    });
    says(
        text(&record, "/message"),
        &["its namespace is being deleted"],
    );
}

#[test]
fn a_job_that_is_created_while_the_job_manager_is_asked_blocks_the_delete() {
    let ((asked, was_asked), (created, was_created)) = (channel(), channel());
    let was_created = Mutex::new(was_created);
    let job_manager = FakeServer::start(move |_| {
        asked.send(()).unwrap();
        was_created.lock().unwrap().recv_timeout(PATIENCE).unwrap();
        // weir lists again only if this took longer than its first list.
        std::thread::sleep(Duration::from_secs(1));
        Answer::Json(json!({"jobs": []}))
    });
    let guarded = Guarded::with(|weir, _| {
        weir.config("registration: {timeoutSeconds: 15}")
            .jobmanager_url(&job_manager.url())
    });
    let cluster = guarded.cluster("etl");

    let reply = std::thread::scope(|scope| {
        let delete = scope.spawn(|| guarded.api.delete(&cluster));
        was_asked.recv_timeout(PATIENCE).unwrap();
        guarded
            .api
            .create(&fixtures::session_job(&guarded.namespace, "late", "etl"))
            .ok();
        created.send(()).unwrap();
        delete.join().unwrap()
    });

    says(&refused(&reply, RULE), &["1 FlinkSessionJob (late)"]);
}

#[test]
fn a_session_job_that_is_nested_too_deeply_hides_no_blocker_and_shows_in_no_log() {
    let job_manager = FakeServer::always(Answer::Json(json!({"jobs": []})));
    let guarded = Guarded::with(|weir, _| {
        weir.jobmanager_url(&job_manager.url())
            .env("WEIR_LOG", "trace")
    });
    let cluster = guarded.cluster("etl");
    guarded.session_job("orders", "etl");
    let deep = changed(
        &fixtures::session_job(&guarded.namespace, "deep", "etl"),
        "/spec/flinkConfiguration",
        "DEEP".into(),
    );
    let nested = format!(r#"{}"hunter2"{}"#, r#"{"a":"#.repeat(130), "}".repeat(130));
    guarded
        .plane
        .kubectl_with_input(
            &["create", "-f", "-"],
            &deep.to_string().replace("\"DEEP\"", &nested),
        )
        .ok();

    says(
        &refused(&guarded.api.delete(&cluster), RULE),
        &["2 FlinkSessionJobs (deep, orders)"],
    );
    assert!(guarded.weir.terminate().success());
    let log = guarded.weir.stderr();
    assert!(
        log.contains("a malformed review") && !log.contains("hunter2"),
        "{log}"
    );
}
