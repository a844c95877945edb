//! `weir_reachable`, under the chart's own account and behind a real Service.

use serde_json::json;
use weir_lab::{ControlPlane, Weir, eventually, free_port, object};

use crate::helm::CONFIGURATIONS;
use crate::pod::Pod;
use crate::release::Release;

fn wait_for(pod: &Pod, reachable: u8) {
    let sample = format!("\nweir_reachable {reachable}\n");
    eventually(&format!("weir_reachable is {reachable}"), || {
        pod.ops.get("/metrics").message().contains(&sample)
    });
}

#[test]
fn it_falls_behind_a_wrong_port_and_recovers_and_the_probe_leaves_no_trace() {
    let plane = ControlPlane::shared();
    let (api, guarded) = (plane.admin(), plane.namespace("probed"));
    let values = json!({
        "trial": true,
        "callers": {"pathSecret": "0123456789abcdef0123456789abcdef"},
        "reconciler": {"enabled": false},
        "config": {"registration": {"onlyNamespaces": ["not-made-yet", guarded]}},
    });
    let release = Release::install(plane, &values);
    let pods = release.start_pods();
    pods.iter().for_each(|pod| pod.wait_until_ready());
    pods.iter().for_each(|pod| wait_for(pod, 1));

    let validating = object(
        "admissionregistration.k8s.io/v1",
        CONFIGURATIONS[0],
        "",
        &release.name,
    );
    let stored = api.get(&validating).ok();
    let mut moved = stored["webhooks"].clone();
    for webhook in moved.as_array_mut().unwrap() {
        webhook["clientConfig"]["service"]["port"] = free_port().into();
    }
    api.merge_patch(&validating, &json!({"webhooks": moved}))
        .ok();
    pods.iter().for_each(|pod| wait_for(pod, 0));
    eventually("the log names the configuration", || {
        let log = pods[0].process.log();
        log.contains("through its ValidatingWebhookConfiguration:")
    });
    api.merge_patch(&validating, &json!({"webhooks": stored["webhooks"]}))
        .ok();
    wait_for(&pods[0], 1);

    for pod in &pods {
        assert_eq!(pod.decisions(), 0);
        assert!(!pod.process.log().contains(r#"{"v":1"#));
    }
    assert!(api.list("v1", "Event", &guarded).is_empty());
    release.assert_nothing_was_forbidden();
}

#[test]
fn registered_by_url_it_falls_when_the_registration_is_deleted() {
    let plane = ControlPlane::shared();
    let weir = Weir::at(crate::WEIR)
        .cluster(plane)
        .config("registration: {exemptNamespaces: [default, kube-public, kube-system]}")
        .start();
    let is = |reachable| weir.metric("weir_reachable", &[]) == reachable;
    assert!(is(0.0));

    weir.register(plane, "kube-public");
    eventually("the probe arrives", || is(1.0));
    weir.unregister();
    eventually("weir notices, and says so", || {
        is(0.0) && weir.stderr().contains("did not call weir")
    });
}
