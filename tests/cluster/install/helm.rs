//! The chart, rendered by real Helm with no cluster.

use serde_json::Value;
use weir_lab::{Output, Tool, run_with_input, yaml_documents};

pub const NAMESPACE: &str = "weir-system";
pub const CONFIGURATIONS: [&str; 2] = [
    "ValidatingWebhookConfiguration",
    "MutatingWebhookConfiguration",
];

/// `values` is YAML, as people write it.
pub fn template(values: &str) -> Output {
    let mut helm = Tool::Helm.command();
    helm.args([
        "template",
        "weir",
        "--namespace",
        NAMESPACE,
        "--values",
        "-",
    ]);
    run_with_input(helm.arg(super::project("manifests/chart")), values)
}

pub struct Rendered(pub Vec<Value>);

pub fn render(values: &str) -> Rendered {
    Rendered(yaml_documents(&template(values).ok()))
}

impl Rendered {
    pub fn all(&self, kind: &str) -> Vec<&Value> {
        self.0
            .iter()
            .filter(|object| object["kind"] == kind)
            .collect()
    }

    #[track_caller]
    pub fn one(&self, kind: &str) -> &Value {
        let all = self.all(kind);
        assert_eq!(all.len(), 1, "the number of objects of kind {kind}");
        all[0]
    }

    pub fn pod(&self) -> &Value {
        &self.one("Deployment")["spec"]["template"]["spec"]
    }

    pub fn config(&self) -> &str {
        let pod = &self.one("Deployment")["spec"]["template"];
        pod["metadata"]["annotations"]["weir.dev/config"]
            .as_str()
            .unwrap()
    }
}
