//! The operators' CRDs: the real ones where they lie beside the checkout, or else stand-ins.

use std::fs;
use std::path::{Path, PathBuf};

use serde_json::{Value, json};

use crate::api::{Api, object, text};
use crate::wait::eventually;

const DEFINITIONS: &str = "/apis/apiextensions.k8s.io/v1/customresourcedefinitions";

/// The CRDs of one operator.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Crds {
    /// `flink.apache.org/v1beta1`
    Flink,
    /// `spark.apache.org/v1`
    ApacheSpark,
    /// `sparkoperator.k8s.io/v1beta2`
    KubeflowSpark,
}

impl Crds {
    fn api_version_and_kinds(self) -> (&'static str, &'static [&'static str]) {
        match self {
            Self::Flink => (
                "flink.apache.org/v1beta1",
                &[
                    "FlinkDeployment",
                    "FlinkSessionJob",
                    "FlinkStateSnapshot",
                    "FlinkBlueGreenDeployment",
                ],
            ),
            Self::ApacheSpark => ("spark.apache.org/v1", &["SparkApplication", "SparkCluster"]),
            Self::KubeflowSpark => (
                "sparkoperator.k8s.io/v1beta2",
                &["SparkApplication", "ScheduledSparkApplication"],
            ),
        }
    }

    fn upstream(self, part: &str) -> Vec<PathBuf> {
        let operator = match self {
            Self::Flink => "flink-operator",
            Self::ApacheSpark => "spark-operator",
            Self::KubeflowSpark => "kubeflow-spark-operator",
        };
        let data = Path::new(env!("CARGO_MANIFEST_DIR")).join("../../../shared/data");
        let entries = fs::read_dir(data.join(operator).join(part))
            .into_iter()
            .flatten()
            .flatten();
        let mut files: Vec<_> = entries.map(|entry| entry.path()).collect();
        files.sort();
        files
    }

    /// Whether the lab uses the operator's own CRDs. `WEIR_LAB_CRDS=own` forces the stand-ins.
    pub fn are_real(self) -> bool {
        std::env::var("WEIR_LAB_CRDS").as_deref() != Ok("own") && !self.upstream("crds").is_empty()
    }

    pub(crate) fn install(self, api: &Api, minimal: bool) {
        let (api_version, kinds) = self.api_version_and_kinds();
        if self.are_real() && !minimal {
            self.upstream("crds")
                .iter()
                .for_each(|file| install_file(api, file));
        } else {
            kinds
                .iter()
                .for_each(|kind| api.ensure(&stand_in(api_version, kind)));
        }
        kinds
            .iter()
            .for_each(|kind| wait_until_served(api, api_version, kind));
    }

    /// Installs a namespaced CRD of any kind, which keeps all fields and has a status subresource.
    pub fn install_custom(api: &Api, api_version: &str, kind: &str) {
        api.ensure(&stand_in(api_version, kind));
        wait_until_served(api, api_version, kind);
    }
}

/// The operator's own example files. It fails where they are not beside the checkout.
#[track_caller]
pub fn upstream_examples(crds: Crds) -> Vec<PathBuf> {
    let files = crds.upstream("examples");
    assert!(!files.is_empty(), "../shared/data has no {crds:?} examples");
    files
}

pub(crate) fn install_file(api: &Api, file: &Path) {
    let yaml = fs::read(file).expect("read a CRD");
    let reply = api
        .http()
        .send("POST", DEFINITIONS, "application/yaml", &yaml);
    assert!(
        reply.is_ok() || reply.code == 409,
        "{}: {reply}",
        file.display()
    );
}

pub(crate) fn wait_until_served(api: &Api, api_version: &str, kind: &str) {
    eventually(&format!("the API server serves {kind}"), || {
        let discovery = api.http().get(&format!("/apis/{api_version}")).body;
        let resources = discovery["resources"].as_array();
        let listed = resources.and_then(|all| all.iter().find(|resource| resource["kind"] == kind));
        listed.is_some_and(|resource| {
            api.http().answers(&format!(
                "/apis/{api_version}/{}?limit=1",
                text(resource, "/name")
            ))
        })
    });
}

/// As the real CRDs have them, since weir's suggested commands use them.
fn short_names(kind: &str) -> &'static [&'static str] {
    match kind {
        "FlinkDeployment" => &["flinkdep"],
        "FlinkSessionJob" => &["sessionjob"],
        "FlinkStateSnapshot" => &["flinksnp"],
        "FlinkBlueGreenDeployment" => &["flinkbgdep"],
        "SparkApplication" => &["sparkapp"],
        "ScheduledSparkApplication" => &["scheduledsparkapp"],
        _ => &[],
    }
}

pub(crate) fn stand_in(api_version: &str, kind: &str) -> Value {
    let (group, version) = api_version
        .split_once('/')
        .expect("an apiVersion with a group");
    let plural = format!("{}s", kind.to_lowercase());
    let mut subresources = json!({"status": {}});
    if kind == "FlinkDeployment" {
        subresources["scale"] = json!({
            "specReplicasPath": ".spec.taskManager.replicas",
            "statusReplicasPath": ".status.taskManager.replicas",
            "labelSelectorPath": ".status.taskManager.labelSelector",
        });
    }
    let anything = json!({"type": "object", "x-kubernetes-preserve-unknown-fields": true});
    let schema = json!({"type": "object", "properties": {"spec": anything, "status": anything}});
    let mut definition = object(
        "apiextensions.k8s.io/v1",
        "CustomResourceDefinition",
        "",
        &format!("{plural}.{group}"),
    );
    // The API server demands this of groups under k8s.io, such as Kubeflow's.
    definition["metadata"]["annotations"] =
        json!({"api-approved.kubernetes.io": "unapproved, a stand-in for tests"});
    definition["spec"] = json!({
        "group": group,
        "scope": "Namespaced",
        "names": {"kind": kind, "plural": plural, "shortNames": short_names(kind)},
        "versions": [{
            "name": version, "served": true, "storage": true,
            "subresources": subresources, "schema": {"openAPIV3Schema": schema},
        }],
    });
    definition
}
