//! A namespace that a weir of its own guards, in the one cluster that has Argo CD.

use std::sync::LazyLock;

use serde_json::{Value, json};
use weir_lab::{
    Answer, Api, ArgoApp, ArgoCd, ControlPlane, FakeServer, Weir, fixtures, text, yaml_documents,
};

pub const WEIR: &str = env!("CARGO_BIN_EXE_weir");
pub const PROTECT: &str = "weir.dev/protect-state";

/// Not the shared one, since Argo CD watches every object.
pub static PLANE: LazyLock<ControlPlane> = LazyLock::new(ControlPlane::start);

/// It is set up as the manual says.
pub static ARGO_CD: LazyLock<ArgoCd> = LazyLock::new(|| {
    let page = include_str!(concat!(env!("CARGO_MANIFEST_DIR"), "/docs/gitops.md"));
    let mut blocks = page.split("```").filter_map(|it| it.strip_prefix("yaml"));
    let settings = blocks.find(|block| block.contains("resource.customizations"));
    ArgoCd::start(&PLANE, &yaml_documents(settings.unwrap())[0]["data"])
});

pub struct Team {
    pub namespace: String,
    pub weir: Weir,
    pub api: Api,
    _job_manager: FakeServer,
}

impl Team {
    pub fn new(label: &str) -> Self {
        let namespace = PLANE.namespace(label);
        let job_manager = FakeServer::always(Answer::Json(json!({"jobs": []})));
        let operator_config = fixtures::operator_config(&namespace, "1.15.0", "");
        PLANE.admin().create(&operator_config).ok();
        let weir = Weir::at(WEIR)
            .config(&format!(
                "flinkOperator: {{configMap: {namespace}/flink-operator-config}}"
            ))
            .cluster(&PLANE)
            .jobmanager_url(&job_manager.url())
            .args(&["--audit-history", &namespace])
            .start();
        weir.register(&PLANE, &namespace);
        Self {
            namespace,
            weir,
            api: PLANE.admin(),
            _job_manager: job_manager,
        }
    }

    pub fn application(&self, name: &str) -> Value {
        with_state(fixtures::application(&self.namespace, name))
    }

    /// A session cluster, and a job on it.
    pub fn session(&self) -> [Value; 2] {
        [
            fixtures::session_cluster(&self.namespace, "etl"),
            with_state(fixtures::session_job(&self.namespace, "orders", "etl")),
        ]
    }

    /// An Application that has deployed these, which now run.
    pub fn argo_app(&self, manifests: &[&Value], options: &[&str]) -> ArgoApp<'static> {
        let app = ARGO_CD.app(&self.namespace);
        app.commit(manifests);
        succeeded(&app.sync(options));
        manifests.iter().for_each(|manifest| self.run(manifest));
        app
    }

    /// Does what the operator does with a new spec.
    pub fn run(&self, manifest: &Value) {
        let finalizer = match text(manifest, "/kind") {
            "FlinkDeployment" => fixtures::DEPLOYMENT_FINALIZER,
            _ => fixtures::SESSION_JOB_FINALIZER,
        };
        let operator = self.api.as_user(fixtures::FLINK_OPERATOR);
        let finalizers = json!({"metadata": {"finalizers": [finalizer]}});
        let stored = operator.merge_patch(manifest, &finalizers).ok();
        let status = json!({"status": fixtures::deployed_status(&stored)});
        operator.status().merge_patch(&stored, &status).ok();
    }

    pub fn stored(&self, manifest: &Value) -> Value {
        self.api.get(manifest).ok()
    }

    pub fn is_terminating(&self, manifest: &Value) -> bool {
        self.stored(manifest)["metadata"]["deletionTimestamp"].is_string()
    }

    /// The same object as `before`, with the same spec, and not being deleted.
    #[track_caller]
    pub fn assert_untouched(&self, before: &Value) {
        let now = self.stored(before);
        for field in ["/metadata/uid", "/metadata/deletionTimestamp", "/spec"] {
            assert_eq!(now.pointer(field), before.pointer(field), "{field}");
        }
    }

    /// The audit record of the first refusal by `rule`.
    #[track_caller]
    pub fn refusal(&self, rule: &str) -> Value {
        self.weir
            .audit_record(|record| record["verdict"] == "refused" && record["rule"] == rule)
    }
}

pub fn merged(manifest: &Value, patch: Value) -> Value {
    let mut manifest = manifest.clone();
    json_patch::merge(&mut manifest, &patch);
    manifest
}

fn with_state(job: Value) -> Value {
    let keys = json!({
        "execution.checkpointing.interval": "1 min",
        "state.checkpoints.dir": "s3://flink/checkpoints",
        "state.savepoints.dir": "s3://flink/savepoints",
    });
    let mut spec = json!({"job": {"upgradeMode": "savepoint"}, "flinkConfiguration": keys});
    // The stock image has no plugin for S3.
    if job["spec"]["image"].is_string() {
        spec["image"] = "shop/flink:1.20".into();
    }
    merged(&job, json!({"spec": spec}))
}

pub fn protected(job: &Value) -> Value {
    merged(job, json!({"metadata": {"annotations": {PROTECT: "true"}}}))
}

/// With too little memory for a TaskManager to start, which `invalid-spec` refuses.
pub fn starved(job: &Value) -> Value {
    let spec = json!({"taskManager": {"resource": {"memory": "512m"}}});
    merged(job, json!({"spec": spec}))
}

/// A patch for an Application.
pub fn compare_options(options: &str) -> Value {
    json!({"metadata": {"annotations": {"argocd.argoproj.io/compare-options": options}}})
}

#[track_caller]
pub fn succeeded(sync: &Value) {
    assert_eq!(sync["phase"], "Succeeded", "{sync:#}");
}

/// The message of a sync that `rule` made fail.
#[track_caller]
pub fn failed(sync: &Value, rule: &str) -> String {
    assert_eq!(sync["phase"], "Failed", "{sync:#}");
    let message = text(sync, "/message");
    refused_by(message, rule);
    message.to_owned()
}

#[track_caller]
pub fn refused_by(message: &str, rule: &str) {
    says(message, &format!("{rule}: "));
    says(message, "weir.dev\" denied the request");
}

#[track_caller]
pub fn says(message: &str, part: &str) {
    assert!(message.contains(part), "no {part:?} in: {message}");
}
