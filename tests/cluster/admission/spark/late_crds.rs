//! weir needs no operator to be installed.

use weir_lab::{ControlPlane, Crds, Weir};

use super::lifecycle::put_status;
use super::rollbacks::assert_refused;
use super::{apache, kubeflow};

#[test]
fn weir_is_ready_with_no_crds_and_guards_those_that_arrive_later() {
    let plane = ControlPlane::builder()
        .crds(&[])
        .minimal_crds()
        .audit_level("None")
        .start();
    let (api, namespace) = (plane.admin(), plane.namespace("late"));
    let weir = Weir::at(env!("CARGO_BIN_EXE_weir"))
        .cluster(&plane)
        .reconciler()
        .start();
    weir.register(&plane, &namespace);

    for (crds, lifecycle, invariant) in [
        (Crds::ApacheSpark, apache::succeeds(), "A3"),
        (Crds::KubeflowSpark, kubeflow::is_scheduled(), "K6"),
    ] {
        assert_eq!(weir.ops().get("/readyz").code, 200);
        plane.install(crds);
        let stored = lifecycle.replay(&api, &namespace);
        assert_refused(
            &put_status(&api, &stored, &lifecycle.statuses[1]),
            invariant,
        );
    }
}
