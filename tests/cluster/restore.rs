//! `weir restore` after real writes through a weir that keeps a history. A fake answers for the JobManagers.

use jiff::Timestamp;
use serde_json::{Value, json};
use weir_lab::{
    Answer, FakeServer, Output, eventually, fixtures, object, run, run_with_input, text,
    yaml_documents,
};

use crate::guarded::{BINARY, Guarded, says};

const ORDERS: &str = "flinkdeployment/orders";
const TOKEN: &str = "/metadata/annotations/weir.dev~1accept-state-loss";
const PROTECT_ALL: &str = "stateLoss: {protectNamespaces: ['*']}";

struct Scene {
    guarded: Guarded,
    job_managers: FakeServer,
}

impl Scene {
    fn new(config: &str) -> Self {
        Self::storing_in("s3://checkpoints", config)
    }

    /// Every job has completed `FOLDER/JOB_ID/chk-7`.
    fn storing_in(folder: &'static str, config: &str) -> Self {
        let job_managers = FakeServer::start(move |request| {
            let now = Timestamp::now().as_millisecond();
            Answer::Json(match request.path.split('/').collect::<Vec<_>>()[..] {
                ["", "jobs", id] => {
                    json!({"jid": id, "state": "RUNNING", "start-time": now - 60_000, "now": now})
                }
                ["", "jobs", id, "checkpoints"] => json!({
                    "counts": {"completed": 7, "failed": 0, "restored": 0},
                    "latest": {"completed": {"id": 7, "latest_ack_timestamp": now, "external_path": format!("{folder}/{id}/chk-7")}},
                }),
                ["", "jobs", _, "checkpoints", "config"] => json!({
                    "interval": 60_000, "timeout": 600_000, "externalization": {"enabled": true, "delete_on_cancellation": false},
                }),
                _ => return Answer::Status(404, "{}".into()),
            })
        });
        let guarded = Guarded::with(|weir, namespace| {
            weir.config(config)
                .jobmanager_url(&job_managers.url())
                .args(&["--audit-history", namespace])
                .env("POD_NAME", "weir-0")
        });
        Self {
            guarded,
            job_managers,
        }
    }

    fn manifest(&self, mode: &str) -> Value {
        checkpointing(
            fixtures::application(&self.guarded.namespace, "orders"),
            mode,
        )
    }

    fn deploy(&self, mode: &str) -> Value {
        fixtures::deploy(&self.guarded.api, &self.manifest(mode))
    }

    fn command(&self, words: &[&str]) -> std::process::Command {
        let Guarded {
            plane,
            namespace,
            weir,
            ..
        } = &self.guarded;
        let mut command = plane.command(BINARY);
        command.args(words).args(["-n", namespace]);
        command
            .env("WEIR_JOBMANAGER_URL", self.job_managers.url())
            .env("WEIR_WEIR_NAMESPACE", namespace)
            .env("WEIR_CONFIG", weir.file("config.yaml"));
        command
    }

    fn restore(&self, flags: &[&str]) -> Output {
        let output = run(self.command(&["restore", ORDERS]).args(flags));
        println!("{output}");
        output
    }

    fn json(&self, flags: &[&str]) -> Value {
        serde_json::from_str(&self.restore(&[flags, &["-o", "json"]].concat()).stdout).unwrap()
    }

    fn remembers(&self, job: &Value) {
        let history = object(
            "v1",
            "ConfigMap",
            &self.guarded.namespace,
            "weir-audit-history",
        );
        eventually("the history has the job's point", || {
            self.guarded
                .api
                .get(&history)
                .body
                .to_string()
                .contains(job_id(job))
        });
    }

    /// Records the stored spec as running under a new job id, as the operator would.
    fn start_run(&self, job: &Value) -> Value {
        self.guarded.reconcile(job);
        self.set_status(
            job,
            json!({"jobStatus": {"jobId": format!("{:032x}", fastrand::u128(..))}}),
        )
    }

    fn set_status(&self, job: &Value, status: Value) -> Value {
        self.guarded
            .api
            .status()
            .merge_patch(job, &json!({"status": status}))
            .ok()
    }

    /// Returns the run that starts empty.
    fn upgrade_stateless(&self, job: &Value) -> Value {
        let edit = json!({"spec": {"restartNonce": job["metadata"]["generation"], "job": {"upgradeMode": "stateless"}}});
        self.guarded.api.merge_patch(job, &edit).ok();
        self.remembers(job);
        self.start_run(job)
    }

    fn delete(&self, job: &Value) {
        self.guarded.api.delete(job).ok();
        fixtures::release(&self.guarded.api, job);
        self.remembers(job);
    }

    fn stored_job(&self, job: &Value) -> Value {
        self.guarded.api.get(job).ok()["spec"]["job"].take()
    }

    fn run_suggested(&self, page: &str, start: &str) {
        let line = page
            .lines()
            .map(str::trim)
            .find(|line| line.starts_with(start));
        run(self
            .guarded
            .plane
            .command("sh")
            .args(["-c", line.expect(start)]))
        .ok();
    }
}

fn checkpointing(mut job: Value, mode: &str) -> Value {
    let keys = json!({"execution.checkpointing.interval": "1 min", "state.checkpoints.dir": "s3://checkpoints", "state.savepoints.dir": "s3://savepoints"});
    json_patch::merge(
        &mut job["spec"],
        &json!({"job": {"upgradeMode": mode}, "flinkConfiguration": keys}),
    );
    // The stock image has no plugin for S3, which would draw a warning.
    if let Some(image) = job["spec"].get_mut("image") {
        *image = "registry.example/orders:1".into();
    }
    job
}

fn job_id(job: &Value) -> &str {
    text(job, "/status/jobStatus/jobId")
}

fn checkpoint(job: &Value) -> String {
    format!("s3://checkpoints/{}/chk-7", job_id(job))
}

/// Each point's source and path.
fn points(found: &Value) -> Vec<String> {
    let all = found["restorePoints"].as_array().unwrap().iter();
    all.map(|it| format!("{} {}", text(it, "/source"), text(it, "/path")))
        .collect()
}

/// The lines of the manifest, as a person would copy them.
fn printed_lines(page: &str) -> Value {
    let after = page.split_once("in its manifest:\n").expect(page).1.lines();
    let lines: Vec<_> = after.take_while(|line| line.starts_with("    ")).collect();
    yaml_documents(&lines.join("\n")).remove(0)
}

fn merged(mut manifest: Value, lines: &Value) -> Value {
    json_patch::merge(&mut manifest, lines);
    manifest
}

#[track_caller]
fn assert_refused_for_state(reply: &weir_lab::Reply) {
    says(reply.message(), &["denied the request: state-loss: "]);
}

#[test]
fn a_deleted_job_is_created_again_from_the_printed_lines() {
    let scene = Scene::new("");
    let job = scene.deploy("savepoint");
    scene.delete(&job);

    let explained = run(&mut scene.command(&["explain", ORDERS]));
    assert_eq!(explained.code, 2, "{explained}");
    says(
        &explained.stderr,
        &[
            "has no flinkdeployment/orders",
            &format!("weir restore {ORDERS} -n {}", scene.guarded.namespace),
        ],
    );

    let page = scene.restore(&[]).ok();
    says(
        &page,
        &[
            "does not exist now",
            "from before a delete by",
            "/chk-N",
            "Create it again",
        ],
    );
    let lines = printed_lines(&page);
    assert_eq!(
        lines,
        json!({"spec": {"job": {"initialSavepointPath": checkpoint(&job), "upgradeMode": "savepoint"}}})
    );
    let found = scene.json(&[]);
    assert_eq!(
        (
            &found["exists"],
            text(&found, "/restore/method"),
            &found["restore"]["manifest"]
        ),
        (&json!(false), "create", &lines)
    );
    let point = &found["restorePoints"][0];
    assert_eq!(
        (text(point, "/kind"), text(point, "/jobId"), &point["exact"]),
        ("checkpoint", job_id(&job), &json!(false))
    );

    let applied = scene.restore(&["--apply", "--yes"]);
    assert_eq!((applied.code, scene.guarded.api.find(&job)), (1, None));
    says(&applied.stderr, &["it takes a create"]);
    crate::guarded::passed(
        scene
            .guarded
            .api
            .create(&merged(scene.manifest("stateless"), &lines)),
    );
}

#[test]
fn the_point_from_before_a_mistake_comes_first_until_the_job_has_it_back() {
    let scene = Scene::new("");
    let first = scene.deploy("savepoint");
    let second = scene.upgrade_stateless(&first);
    let third = scene.upgrade_stateless(&second);
    let expected = [
        ("history", &first),
        ("jobmanager", &third),
        ("history", &second),
    ];
    assert_eq!(
        points(&scene.json(&[])),
        expected.map(|(source, job)| format!("{source} {}", checkpoint(job)))
    );
    says(
        &run(&mut scene.command(&["explain", ORDERS])).stdout,
        &["Restore point", &checkpoint(&first), "weir restore"],
    );

    let declined = run_with_input(&mut scene.command(&["restore", ORDERS, "--apply"]), "n\n");
    assert_eq!(
        (declined.code, scene.stored_job(&first)),
        (1, third["spec"]["job"].clone())
    );
    run_with_input(&mut scene.command(&["restore", ORDERS, "--apply"]), "y\n").ok();
    let edit = json!({"initialSavepointPath": checkpoint(&first), "savepointRedeployNonce": 1, "upgradeMode": "savepoint"});
    assert_eq!(
        scene.stored_job(&first),
        merged(third["spec"]["job"].clone(), &edit)
    );

    scene.remembers(&third);
    let restored = scene.start_run(&first);
    assert_eq!(
        points(&scene.json(&[]))[0],
        format!("jobmanager {}", checkpoint(&restored))
    );
    let again = scene.restore(&["--apply", "--yes"]);
    assert_eq!(
        (again.code, scene.stored_job(&first)),
        (1, restored["spec"]["job"].clone())
    );
    says(&again.stdout, &["would only take it back"]);

    let tidied =
        json!({"spec": {"job": {"initialSavepointPath": null, "savepointRedeployNonce": null}}});
    scene.guarded.api.merge_patch(&first, &tidied).ok();
    scene.guarded.reconcile(&first);
    scene.set_status(&first, json!({"jobStatus": {"jobId": job_id(&restored)}}));
    scene.delete(&restored);
    assert_eq!(
        points(&scene.json(&[]))[0],
        format!("history {}", checkpoint(&restored))
    );
}

#[test]
fn of_two_deletes_the_first_counts_only_if_the_job_came_back_empty() {
    for comes_back_empty in [true, false] {
        let scene = Scene::new("");
        let first = scene.deploy("savepoint");
        scene.delete(&first);
        let path = (!comes_back_empty).then(|| checkpoint(&first));
        let given = |path| json!({"spec": {"job": {"initialSavepointPath": path}}});
        let second = fixtures::deploy(
            &scene.guarded.api,
            &merged(scene.manifest("savepoint"), &given(path)),
        );
        scene.guarded.api.merge_patch(&second, &given(None)).ok();
        scene.guarded.reconcile(&second);
        scene.delete(&second);
        let expected = if comes_back_empty { &first } else { &second };
        assert_eq!(
            points(&scene.json(&[]))[0],
            format!("history {}", checkpoint(expected))
        );
    }
}

#[test]
fn the_status_and_the_jobs_own_completed_snapshots_are_sources() {
    let scene = Scene::new("");
    let job = scene.deploy("savepoint");
    let api = &scene.guarded.api;
    for (name, of, state) in [
        ("own", "orders", "COMPLETED"),
        ("failed", "orders", "FAILED"),
        ("other", "views", "COMPLETED"),
    ] {
        let mut snapshot = object(
            fixtures::FLINK_API,
            "FlinkStateSnapshot",
            &scene.guarded.namespace,
            name,
        );
        snapshot["spec"] =
            json!({"jobReference": {"kind": "FlinkDeployment", "name": of}, "savepoint": {}});
        api.create(&snapshot).ok();
        scene.set_status(&snapshot, json!({"state": state, "path": format!("s3://savepoints/{name}"), "resultTimestamp": "2025-02-01T00:00:00Z"}));
    }
    let older = json!({"location": "s3://savepoints/older", "timeStamp": 1_700_000_000_000_u64});
    scene.set_status(
        &job,
        json!({"jobStatus": {"savepointInfo": {"savepointHistory": [older]}}}),
    );
    let rest = [
        "snapshot s3://savepoints/own",
        "status s3://savepoints/older",
    ];
    let listed = points(&scene.json(&[]));
    assert_eq!(listed[0], format!("jobmanager {}", checkpoint(&job)));
    assert_eq!(listed[1..], rest);

    scene.set_status(
        &job,
        json!({"jobManagerDeploymentStatus": "MISSING", "jobStatus": {"state": "RECONCILING"}}),
    );
    let found = scene.json(&[]);
    assert_eq!(
        points(&found)[0],
        format!("spec s3://checkpoints/{}", job_id(&job))
    );
    assert_eq!(
        found["restore"],
        Value::Null,
        "Flink takes no folder in place of a checkpoint"
    );
    says(text(&found, "/cautions/0/command"), &["--from", "/chk-N"]);
}

#[test]
fn without_the_history_an_event_names_the_point_but_is_not_acted_on() {
    let scene = Scene::new("");
    let job = scene.deploy("savepoint");
    scene.upgrade_stateless(&job);
    scene.guarded.event(&job, "StateLoss", 1);
    let blind = ["--weir-namespace", "kube-public"];
    let found = scene.json(&blind);
    assert_eq!(points(&found)[0], format!("event {}", checkpoint(&job)));
    says(&found["unchecked"].to_string(), &["no history"]);
    let applied = scene.restore(&[&blind[..], &["--apply", "--yes"]].concat());
    assert_eq!(applied.code, 1);
    says(&applied.stderr, &["check the path"]);
}

#[test]
fn an_event_that_the_history_does_not_bear_out_comes_last() {
    let scene = Scene::new("");
    let job = scene.deploy("savepoint");
    scene.upgrade_stateless(&job);
    scene.guarded.event(&job, "StateLoss", 1);
    let api = &scene.guarded.api;
    let point = json!({"path": "s3://planted/savepoint", "kind": "savepoint", "time": "2999-01-01T00:00:00Z", "exact": true});
    api.merge_patch(
        &api.events(&job, "StateLoss")[0],
        &json!({"metadata": {"annotations": {"weir.dev/restore-point": point.to_string()}}}),
    )
    .ok();
    let listed = points(&scene.json(&[]));
    assert_eq!(
        (&*listed[0], &*listed[2]),
        (
            &*format!("history {}", checkpoint(&job)),
            "event s3://planted/savepoint"
        )
    );
}

#[test]
fn operator_1_7_gets_a_delete_and_a_create_in_place_of_a_nonce() {
    let scene = Scene::new("flinkOperator: {version: '1.7'}");
    let job = scene.deploy("savepoint");
    let empty = scene.upgrade_stateless(&job);
    let applied = scene.restore(&["--apply", "--yes"]);
    assert_eq!(
        (applied.code, scene.stored_job(&job)),
        (1, empty["spec"]["job"].clone())
    );
    says(&applied.stdout, &["only a delete and a create will do"]);
    let lines = printed_lines(&applied.stdout);
    assert_eq!(
        lines,
        json!({"spec": {"job": {"initialSavepointPath": checkpoint(&job), "upgradeMode": "savepoint"}}})
    );

    scene.run_suggested(
        &applied
            .stdout
            .replace("kubectl delete", "kubectl delete --wait=false"),
        "kubectl delete",
    );
    fixtures::release(&scene.guarded.api, &job);
    scene.remembers(&empty);
    assert_eq!(
        printed_lines(&scene.restore(&[]).ok()),
        lines,
        "its own delete is not the mistake"
    );
    scene
        .guarded
        .api
        .create(&merged(scene.manifest("stateless"), &lines))
        .ok();
}

#[test]
fn the_printed_token_gets_a_protected_jobs_edit_past_the_server() {
    let scene = Scene::new(PROTECT_ALL);
    let job = scene.deploy("last-state");
    for (nonce, path) in [(1, "s3://savepoints/one"), (2, "s3://savepoints/two")] {
        let page = scene.restore(&["--from", path]).ok();
        let lines = printed_lines(&page);
        assert!(text(&lines, TOKEN).starts_with("loss-"), "{lines}");
        assert_refused_for_state(
            &scene
                .guarded
                .api
                .merge_patch(&job, &json!({"spec": lines["spec"]})),
        );
        match nonce {
            1 => scene.run_suggested(&page, "kubectl patch"),
            _ => drop(scene.restore(&["--from", path, "--apply", "--yes"]).ok()),
        }
        let edit = json!({"initialSavepointPath": path, "savepointRedeployNonce": nonce, "upgradeMode": "last-state"});
        assert_eq!(
            scene.stored_job(&job),
            merged(job["spec"]["job"].clone(), &edit)
        );
        scene.start_run(&job);
    }
}

#[test]
fn the_printed_token_gets_a_create_from_an_older_checkpoint_past_the_server() {
    let scene = Scene::new(PROTECT_ALL);
    let job = scene.deploy("savepoint");
    scene
        .guarded
        .annotate(&job, "weir.dev/protect-state", "false");
    scene.delete(&job);
    let older = checkpoint(&job).replace("chk-7", "chk-3");
    let lines = printed_lines(&scene.restore(&["--from", &older]).ok());
    let create = |lines: &Value| {
        scene
            .guarded
            .api
            .create(&merged(scene.manifest("savepoint"), lines))
    };
    assert_refused_for_state(&create(&json!({"spec": lines["spec"]})));
    create(&lines).ok();
}

#[test]
fn what_a_gitops_tool_would_revert_is_not_applied() {
    let scene = Scene::new("");
    let job = scene.deploy("savepoint");
    scene.guarded.annotate(
        &job,
        "argocd.argoproj.io/tracking-id",
        "shop:flink.apache.org/FlinkDeployment:team/orders",
    );
    let applied = scene.restore(&["--from", "s3://savepoints/one", "--apply", "--yes"]);
    assert_eq!(
        (applied.code, scene.stored_job(&job)),
        (1, job["spec"]["job"].clone())
    );
    says(&applied.stderr, &["Argo CD would revert it"]);
    says(&applied.stdout, &["Commit them in Git", "application/shop"]);
    assert!(!applied.stdout.contains("kubectl patch"));
}

#[test]
fn a_session_job_is_redeployed_only_while_it_has_a_job_id() {
    let scene = Scene::new("");
    let Guarded { api, namespace, .. } = &scene.guarded;
    scene.guarded.cluster("etl");
    let job = fixtures::deploy(
        api,
        &checkpointing(
            fixtures::session_job(namespace, "views", "etl"),
            "savepoint",
        ),
    );
    let method = || {
        let words = [
            "restore",
            "flinksessionjob/views",
            "--from",
            "s3://savepoints/one",
            "-o",
            "json",
        ];
        serde_json::from_str::<Value>(&run(&mut scene.command(&words)).ok()).unwrap()["restore"]["method"].take()
    };
    assert_eq!(method(), "edit");
    scene.set_status(&job, json!({"jobStatus": {"jobId": null}}));
    assert_eq!(method(), "delete-and-create");
    says(
        &run(&mut scene.command(&["restore", "flinkdeployment/etl"])).stderr,
        &["is a session cluster"],
    );
}

#[test]
fn what_cannot_be_restored_from_is_an_error_that_says_why() {
    let scene = Scene::new("");
    let nothing = scene.restore(&[]);
    assert_eq!(nothing.code, 1);
    says(
        &nothing.stdout,
        &["None that weir could find", "--from PATH"],
    );
    let folder = format!("s3://checkpoints/{}", "a".repeat(32));
    for (path, why) in [
        ("chk-7", "whole path"),
        ("s3://a/b\nc", "whole path"),
        ("s3://a/chk-N", "highest chk-*"),
        (&folder, "highest chk-*"),
    ] {
        let output = scene.restore(&["--from", path]);
        assert_eq!(output.code, 2);
        says(&output.stderr, &[why]);
    }
    says(
        &run(&mut scene.command(&["restore", "sparkcluster/a"])).stderr,
        &["only a FlinkDeployment or a FlinkSessionJob"],
    );
}

#[test]
fn a_hostile_path_stays_text_in_the_manifest_the_shell_and_the_terminal() {
    const FOLDER: &str = "s3://b/it's  \"a\" $(exit 1); `exit 1` #x: {y} \\n";
    let scene = Scene::storing_in(FOLDER, "");
    let job = scene.deploy("savepoint");
    scene.upgrade_stateless(&job);
    let older = json!({"location": "s3://b/\u{1b}[2J\n    kubectl delete", "timeStamp": 1});
    scene.set_status(
        &job,
        json!({"jobStatus": {"savepointInfo": {"savepointHistory": [older]}}}),
    );
    let (page, path) = (
        scene.restore(&[]).ok(),
        format!("{FOLDER}/{}/chk-7", job_id(&job)),
    );
    assert!(
        !page.contains('\u{1b}') && !page.contains("\n    kubectl delete"),
        "{page}"
    );
    assert_eq!(
        printed_lines(&page)["spec"]["job"]["initialSavepointPath"],
        path
    );
    scene.run_suggested(&page, "kubectl patch");
    assert_eq!(scene.stored_job(&job)["initialSavepointPath"], path);
}

#[test]
fn a_path_whose_credentials_were_hidden_is_shown_and_never_used() {
    let scene = Scene::storing_in("s3://key:hunter2@checkpoints", "");
    scene.upgrade_stateless(&scene.deploy("savepoint"));
    let applied = scene.restore(&["--apply", "--yes"]);
    assert_eq!(applied.code, 1);
    says(&applied.stdout, &["@checkpoints/", "give the whole path"]);
    assert!(!format!("{applied}{}", scene.json(&[])).contains("hunter2"));
}
