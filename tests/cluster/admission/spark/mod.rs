//! The Spark operators' status writes, replayed through a real API server.
//!
//! No Spark operator runs here: `apache` and `kubeflow` make the statuses that the operators' source makes.

mod apache;
mod healthy;
mod kubeflow;
mod late_crds;
mod lifecycle;
mod rollbacks;
mod specs;
mod stale_version;

use std::sync::LazyLock;

use weir_lab::{ControlPlane, Crds, Weir, WeirBuilder};

static PLANE: LazyLock<ControlPlane> = LazyLock::new(|| {
    ControlPlane::builder()
        .crds(&[Crds::ApacheSpark, Crds::KubeflowSpark])
        .audit_level("None")
        .start()
});

fn weir() -> WeirBuilder {
    Weir::at(env!("CARGO_BIN_EXE_weir")).cluster(&PLANE)
}

/// A weir with this configuration, and a new namespace that it guards.
fn guarded_namespace(config: &str) -> (Weir, String) {
    let (weir, namespace) = (weir().config(config).start(), PLANE.namespace("spark"));
    weir.register(&PLANE, &namespace);
    (weir, namespace)
}
