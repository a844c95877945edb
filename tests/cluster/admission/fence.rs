use serde_json::{Value, json};
use weir_lab::{Reply, fixtures, object};

use crate::guarded::{Guarded, changed, passed, refused, says, warned};

const RULE: &str = "stale-status";
const ACCOUNT: &str = "flink-operator";
const LEASE: &str = "flink-operator-lease";

/// The operator's pod `old`, with a real token, and a resource that has moved on.
struct Scene {
    guarded: Guarded,
    writer: weir_lab::Api,
    stored: Value,
}

impl Scene {
    fn new() -> Self {
        Self::in_namespace_of(Guarded::new(""))
    }

    fn in_namespace_of(guarded: Guarded) -> Self {
        let token = guarded.api.pod_token(&guarded.namespace, ACCOUNT, "old");
        guarded.api.make_admin(&format!(
            "system:serviceaccount:{}:{ACCOUNT}",
            guarded.namespace
        ));
        let stored = guarded.upgrade(&guarded.application("orders"));
        Self {
            writer: guarded.api.with_token(&token).status(),
            guarded,
            stored,
        }
    }

    fn pod(&self, name: &str, account: &str) {
        self.guarded
            .api
            .pod_token(&self.guarded.namespace, account, name);
    }

    fn lease(&self, name: &str, holder: &str, seconds_ago: i64) {
        let renewed = jiff::Timestamp::now() - jiff::SignedDuration::from_secs(seconds_ago);
        let spec = json!({"holderIdentity": holder, "leaseDurationSeconds": 600, "renewTime": format!("{renewed:.6}")});
        let lease = object(
            "coordination.k8s.io/v1",
            "Lease",
            &self.guarded.namespace,
            name,
        );
        self.guarded.api.apply(&changed(&lease, "/spec", spec)).ok();
    }

    fn write_old_status(&self, dry_run: bool) -> Reply {
        let writer = if dry_run {
            self.writer.dry_run()
        } else {
            self.writer.clone()
        };
        writer.merge_patch(&self.stored, &json!({"status": {"observedGeneration": 1}}))
    }
}

#[test]
fn an_operator_that_lost_its_lease_is_refused_and_one_event_counts_its_tries() {
    let scene = Scene::new();
    scene.pod("new", ACCOUNT);
    for holder in ["new", "new_5f1c2a"] {
        scene.lease(LEASE, holder, 0);
        says(
            &refused(&scene.write_old_status(false), RULE),
            &["(pod old)", "pod new holds the Lease flink-operator-lease"],
        );
    }

    says(
        &scene.guarded.event(&scene.stored, "StaleStatus", 2),
        &["no longer in charge", "Delete its pod"],
    );
    assert_eq!(
        scene
            .guarded
            .weir
            .audit_record(|record| record["verdict"] == "refused")["pod"],
        "old"
    );
    passed(scene.writer.merge_patch(
        &scene.stored,
        &json!({"status": {"jobStatus": {"state": "RESTARTING"}}}),
    ));
}

#[test]
fn an_operator_whose_pod_is_terminating_is_refused() {
    let scene = Scene::new();
    let pod = fixtures::pod(&scene.guarded.namespace, "old");
    scene
        .guarded
        .api
        .merge_patch(
            &pod,
            &json!({"metadata": {"finalizers": ["example.org/hold"]}}),
        )
        .ok();
    scene.guarded.api.delete(&pod).ok();

    says(
        &refused(&scene.write_old_status(false), RULE),
        &["its pod is terminating"],
    );
}

#[test]
fn without_proof_the_operator_counts_as_in_charge() {
    let scene = Scene::new();
    scene.pod("new", ACCOUNT);
    scene.pod("stranger", "another-operator");
    let is_in_charge = || {
        says(
            &warned(&scene.write_old_status(true), RULE),
            &["would wedge it"],
        )
    };

    is_in_charge();
    scene.lease("some-other-lease", "new", 0);
    is_in_charge();
    for (holder, seconds_ago) in [
        ("old", 0),
        ("", 0),
        ("node-7", 0),
        ("../x", 0),
        ("stranger", 0),
        ("new", 700),
    ] {
        scene.lease(LEASE, holder, seconds_ago);
        is_in_charge();
    }
    scene.lease(LEASE, "new", 0);
    refused(&scene.write_old_status(true), RULE);
    scene.lease("second-operators-lease", "old", 0);
    is_in_charge();
}

#[test]
fn an_operator_counts_as_in_charge_when_weir_may_not_read_its_pod() {
    let scene = Scene::in_namespace_of(Guarded::with(|weir, namespace| {
        let plane = weir_lab::ControlPlane::shared();
        weir.kubeconfig(&plane.kubeconfig_for(&plane.admin().token(namespace, "powerless")))
    }));
    scene.pod("new", ACCOUNT);
    scene.lease(LEASE, "new", 0);

    says(
        &warned(&scene.write_old_status(false), RULE),
        &["would wedge it"],
    );
    says(
        &scene.guarded.weir.stderr(),
        &[
            "cannot tell whether the operator's pod is still in charge",
            "403",
        ],
    );
}
