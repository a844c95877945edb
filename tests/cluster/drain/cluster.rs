//! The session cluster `etl`, in a namespace of its own.

use std::path::Path;
use std::process::Command;

use serde_json::{Value, json};
use weir_lab::{Api, ControlPlane, Flink, Output, fixtures, run};

pub struct Cluster {
    pub api: Api,
    pub namespace: String,
    pub stored: Value,
    job_manager: Option<String>,
}

impl Cluster {
    pub fn new() -> Self {
        let plane = ControlPlane::shared();
        let (api, namespace) = (plane.admin(), plane.namespace("drain"));
        let stored = fixtures::deploy(&api, &fixtures::session_cluster(&namespace, "etl"));
        Self {
            api,
            namespace,
            stored,
            job_manager: None,
        }
    }

    /// Gives each drain a `--jobmanager-url`.
    pub fn at(mut self, url: &str) -> Self {
        self.job_manager = Some(url.into());
        self
    }

    pub fn session_job(&self, name: &str) -> Value {
        fixtures::deploy(
            &self.api,
            &fixtures::session_job(&self.namespace, name, "etl"),
        )
    }

    /// Gives its pods a lasting volume at this folder.
    pub fn mount(&self, folder: &Path) {
        let spec = json!({"spec": {"podTemplate": Flink::mounting(folder)}});
        self.api.merge_patch(&self.stored, &spec).ok();
    }

    pub fn is_terminating(&self, resource: &Value) -> bool {
        self.api.get(resource).ok()["metadata"]["deletionTimestamp"].is_string()
    }

    pub fn command(&self, flags: &[&str]) -> Command {
        self.command_for("flinkdeployment/etl", flags)
    }

    pub fn command_for(&self, reference: &str, flags: &[&str]) -> Command {
        let mut command = ControlPlane::shared().command(env!("CARGO_BIN_EXE_weir"));
        command.args(["drain", reference, "-n", &self.namespace]);
        command.args(
            self.job_manager
                .iter()
                .flat_map(|url| ["--jobmanager-url", url]),
        );
        command.args(flags);
        command
    }

    pub fn drain(&self, flags: &[&str]) -> Output {
        run(&mut self.command(flags))
    }
}

#[track_caller]
pub fn assert_ends(output: &Output, code: i32, parts: &[&str]) {
    // Shown with --nocapture.
    println!("{output}");
    assert_eq!(output.code, code, "{output}");
    for part in parts {
        assert!(
            output.to_string().contains(part),
            "{part:?} is not in: {output}"
        );
    }
}
