//! The registration's CEL filters, run by a real API server.
//!
//! The CRDs here have no schema. A real one would drop the nulls and reject the wrong types that a filter must survive.

mod any_operator;
mod fields;
mod flink_rules;
mod status_rules;
mod trial;
mod weir_down;

use std::sync::LazyLock;

use weir_lab::fixtures::FLINK_API;
use weir_lab::{ControlPlane, Crds, Weir, WeirBuilder};

const APACHE_API: &str = "spark.apache.org/v1";
const KUBEFLOW_API: &str = "sparkoperator.k8s.io/v1beta2";
const CUSTOM_API: &str = "example.org/v1";

/// Widgets have every kind of guarded field, and Gadgets only the default.
const CUSTOM_RESOURCES: &str = "
staleStatus:
  resources:
    - group: example.org
      resource: widgets
      neverFalls: [observedGeneration, progress.rows-done, lastSync]
      neverCleared: [endpoint.url, in]
    - {group: example.org, resource: gadgets}
";

static PLANE: LazyLock<ControlPlane> = LazyLock::new(|| {
    let plane = ControlPlane::builder()
        .crds(&[])
        .audit_level("None")
        .start();
    for (api_version, kinds) in [
        (FLINK_API, ["FlinkDeployment", "FlinkSessionJob"]),
        (APACHE_API, ["SparkApplication", "SparkCluster"]),
        (
            KUBEFLOW_API,
            ["SparkApplication", "ScheduledSparkApplication"],
        ),
        (CUSTOM_API, ["Widget", "Gadget"]),
    ] {
        kinds
            .iter()
            .for_each(|kind| Crds::install_custom(&plane.admin(), api_version, kind));
    }
    plane
});

fn weir(config: &str) -> WeirBuilder {
    Weir::at(env!("CARGO_BIN_EXE_weir"))
        .cluster(&PLANE)
        .config(&format!("{CUSTOM_RESOURCES}{config}"))
}
