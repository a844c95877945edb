//! Terraform's `kubernetes_manifest` taints a resource whose spec has a key that it did not plan.

use serde_json::{Value, json};
use tempfile::TempDir;
use weir_lab::{Output, Tool, fixtures, run, scratch_dir, terraform_plugins};

use crate::guarded::{Guarded, changed, says, warned};

const RULE: &str = "adaptive-scheduler";
const KEY: &str = "/spec/flinkConfiguration/jobmanager.scheduler";

struct Terraform<'a> {
    guarded: &'a Guarded,
    folder: TempDir,
}

impl Terraform<'_> {
    fn configure(&self, manifest: &Value) {
        let source = "registry.terraform.io/hashicorp/kubernetes";
        let configuration = json!({
            "terraform": {"required_providers": {"kubernetes": {"source": source}}},
            "provider": {"kubernetes": {"config_path": self.guarded.plane.kubeconfig()}},
            "resource": {"kubernetes_manifest": {"job": {"manifest": manifest, "field_manager": {"force_conflicts": true}}}},
        });
        let file = self.folder.path().join("main.tf.json");
        std::fs::write(file, configuration.to_string()).unwrap();
    }

    fn run(&self, arguments: &[&str]) -> Output {
        let mut tofu = self.guarded.plane.command(Tool::Tofu.path());
        run(tofu
            .current_dir(self.folder.path())
            .args(arguments)
            .arg("-no-color"))
    }

    /// Returns the stored object.
    fn apply(&self, manifest: &Value) -> Value {
        self.configure(manifest);
        self.run(&["apply", "-auto-approve"]).ok();
        self.guarded.reconcile(manifest)
    }
}

#[test]
fn terraforms_job_gets_advice_and_no_key_whoever_edits_it() {
    let guarded = Guarded::new("");
    let terraform = Terraform {
        guarded: &guarded,
        folder: scratch_dir("terraform"),
    };
    let manifest = changed(
        &fixtures::application(&guarded.namespace, "orders"),
        "/spec/flinkConfiguration/kubernetes.jobmanager.entrypoint.args",
        "-Djobmanager.scheduler=adaptive".into(),
    );
    terraform.configure(&manifest);
    let plugins = format!("-plugin-dir={}", terraform_plugins().display());
    terraform.run(&["init", &plugins]).ok();

    let created = terraform.apply(&manifest);
    assert_eq!(created["spec"], manifest["spec"]);
    assert_eq!(
        created["metadata"]["annotations"]["weir.dev/adaptive-scheduler"],
        "true"
    );

    let edited = guarded
        .api
        .manager("oncall")
        .merge_patch(&manifest, &json!({"spec": {"image": "flink:hotfix"}}));
    says(
        &warned(&edited, RULE),
        &["Terraform manages this object", "in the manifest"],
    );
    assert_eq!(edited.body.pointer(KEY), None);

    let upgraded = changed(&manifest, "/spec/image", "flink:2.0".into());
    let stored = terraform.apply(&upgraded);
    assert_eq!(
        (&stored["spec"], &stored["metadata"]["uid"]),
        (&upgraded["spec"], &created["metadata"]["uid"])
    );
    // It exits with 2 if it plans any change.
    terraform.run(&["plan", "-detailed-exitcode"]).ok();

    // The advice works, and the key is then Terraform's to remove.
    terraform.apply(&changed(&upgraded, KEY, "Adaptive".into()));
    assert_eq!(terraform.apply(&upgraded)["spec"], upgraded["spec"]);
}
