//! A cluster of its own, in which a whole weir guards the namespace `data`, and a shell to work there.

use std::path::Path;

use serde_json::{Value, json};
use tempfile::TempDir;
use weir_lab::{
    Answer, Api, ControlPlane, FakeServer, Output, Tool, Weir, eventually, fixtures, object, run,
    scratch_dir,
};

pub const NAMESPACE: &str = "data";
const WEIR: &str = env!("CARGO_BIN_EXE_weir");

pub struct GuardedTeam {
    pub weir: Weir,
    pub api: Api,
    job_manager: FakeServer,
    plane: ControlPlane,
    folder: TempDir,
}

/// A JobManager that lists `jobs`, and for which any job runs and has just taken a checkpoint.
fn rest(path: &str, jobs: &Value) -> Value {
    let now = jiff::Timestamp::now().as_millisecond();
    match Vec::from_iter(path.split('/').skip(2))[..] {
        [] | ["overview"] => json!({"jobs": jobs}),
        [id, "checkpoints"] => json!({
            "counts": {"completed": 42, "failed": 0, "restored": 0},
            "latest": {"completed": {
                "id": 42, "latest_ack_timestamp": now - 20_000,
                "external_path": format!("s3://flink/checkpoints/{id}/chk-42"),
            }},
        }),
        [_, "checkpoints", "config"] => json!({
            "interval": 60_000, "timeout": 600_000,
            "externalization": {"enabled": true, "delete_on_cancellation": false},
        }),
        [id, ..] => {
            json!({"jid": id, "state": "RUNNING", "start-time": now - 2_540_000, "now": now})
        }
    }
}

impl GuardedTeam {
    /// `defaults` are the operator's, and `jobs` is what every JobManager lists.
    pub fn start(defaults: &str, jobs: Value) -> Self {
        let plane = ControlPlane::builder().minimal_crds().start();
        let api = plane.admin();
        for namespace in [NAMESPACE, "weir-system"] {
            api.create(&object("v1", "Namespace", "", namespace)).ok();
        }
        api.ensure(&object("v1", "ServiceAccount", NAMESPACE, "default"));
        api.create(&fixtures::operator_config("default", "1.15.0", defaults))
            .ok();
        plane
            .kubectl(&[
                "config",
                "set-context",
                "--current",
                "--namespace",
                NAMESPACE,
            ])
            .ok();
        let job_manager =
            FakeServer::start(move |request| Answer::Json(rest(&request.path, &jobs)));
        let weir = Weir::at(WEIR)
            .cluster(&plane)
            .config("flinkOperator: {configMap: default/flink-operator-config}")
            .reconciler()
            .jobmanager_url(&job_manager.url())
            .args(&["--audit-history", "weir-system"])
            .env("WEIR_LOG", "trace")
            .start();
        weir.register(&plane, NAMESPACE);
        Self {
            weir,
            api,
            job_manager,
            plane,
            folder: scratch_dir("team"),
        }
    }

    /// In the shell's folder.
    pub fn save(&self, file: &str, manifest: &Value) {
        let path = self.folder.path().join(file);
        std::fs::create_dir_all(path.parent().unwrap()).unwrap();
        std::fs::write(path, serde_saphyr::to_string(manifest).unwrap()).unwrap();
    }

    /// Both outputs are in `stdout`, as a terminal would show them.
    pub fn shell(&self, command: &str) -> Output {
        let kubectl = Tool::Kubectl.path();
        let [weir, kubectl] =
            [Path::new(WEIR), &kubectl].map(|program| program.parent().unwrap().display());
        let mut shell = self.plane.command("sh");
        shell.args([
            "-c",
            &format!("exec 2>&1; PATH='{weir}:{kubectl}':$PATH; {command}"),
        ]);
        run(shell
            .current_dir(self.folder.path())
            .env("WEIR_WEIR_NAMESPACE", "weir-system")
            .env("WEIR_CONFIG", self.weir.file("config.yaml"))
            .env("WEIR_JOBMANAGER_URL", self.job_manager.url()))
    }

    /// Waits until the audit history has these words, and returns all of it.
    pub fn history_with(&self, words: &str) -> String {
        let history = object("v1", "ConfigMap", "weir-system", "weir-audit-history");
        let read = || self.api.get(&history).body.to_string();
        eventually(&format!("the history has {words:?}"), || {
            read().contains(words)
        });
        read()
    }
}
