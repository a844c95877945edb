//! The self-test, what it publishes, and the search for the operator, under the chart's own account and behind a real Service.

use serde_json::{Value, json};
use weir_lab::{ControlPlane, Weir, eventually, fixtures, free_port, object};

use super::helm::CONFIGURATIONS;
use super::pod::Pod;
use super::release::Release;

fn wait_for(pod: &Pod, reachable: u8) {
    wait_for_sample(pod, &format!("weir_reachable {reachable}"));
}

fn wait_for_sample(pod: &Pod, sample: &str) {
    let line = format!("\n{sample}\n");
    eventually(sample, || pod.ops.get("/metrics").message().contains(&line));
}

fn published(release: &Release<'_>) -> Vec<String> {
    let status = object("v1", "ConfigMap", &release.name, "weir-status");
    let stored = release.plane.admin().find(&status).unwrap_or_default();
    let entries = stored["data"].as_object().into_iter().flatten();
    entries
        .map(|(_, entry)| entry.as_str().unwrap().to_owned())
        .collect()
}

fn scan(release: &Release<'_>, namespace: &str) -> String {
    let mut weir = release.plane.command(super::WEIR);
    weir_lab::run(weir.args([
        "scan",
        "-o",
        "json",
        "-n",
        namespace,
        "--weir-namespace",
        &release.name,
    ]))
    .stdout
}

#[test]
fn a_registration_with_only_the_probe_is_reported_and_a_rollout_leaves_one_entry() {
    // On the shared one, `scan` would also compare other tests' registrations.
    let plane = &ControlPlane::builder().minimal_crds().start();
    let (api, guarded) = (plane.admin(), plane.namespace("compared"));
    let values = |protected: &str| {
        let registration =
            json!({"onlyNamespaces": [guarded], "failurePolicy": {"state-loss": "Fail"}});
        let resources = json!([{"group": "backup.example.org", "resource": "schedules", "neverCleared": ["id"]}]);
        json!({"drainSeconds": 0, "config": {
            "registration": registration, "staleStatus": {"resources": resources},
            "stateLoss": {"protectNamespaces": [protected]},
        }})
    };
    let release = Release::install(plane, &values("before"));
    let mut pods = release.start_pods();
    let holds_only = |word| matches!(&published(&release)[..], [entry] if entry.contains(word));
    eventually("the replicas share one entry", || holds_only("before"));
    release.upgrade(&values("after"));
    release.roll(&mut pods[..1]);
    // The last entry is never withdrawn, and takes minutes to count as abandoned.
    eventually("a new replica has published", || {
        published(&release)
            .iter()
            .any(|entry| entry.contains("after"))
    });
    release.roll(&mut pods[1..]);
    eventually("only the new configuration is left", || holds_only("after"));
    wait_for_sample(&pods[0], "weir_registration_complete 1");
    assert!(!scan(&release, &guarded).contains("calls for"));

    let validating = object(
        "admissionregistration.k8s.io/v1",
        CONFIGURATIONS[0],
        "",
        &release.name,
    );
    let stored = api.get(&validating).ok();
    let webhooks = stored["webhooks"].as_array().unwrap().iter();
    let probe: Vec<&Value> = webhooks
        .filter(|it| it["name"] == "probe.weir.dev")
        .collect();
    api.merge_patch(&validating, &json!({"webhooks": probe}))
        .ok();
    assert!(scan(&release, &guarded).contains("webhooks missing"));
    wait_for_sample(&pods[0], "weir_registration_complete 0");
    wait_for(&pods[0], 1);
}

#[test]
fn the_charts_account_finds_the_operator_and_sees_its_pod_through_a_lease() {
    // On the shared one, every other test's weir would find this operator.
    let plane = &ControlPlane::builder().minimal_crds().start();
    let (api, [guarded, home]) = (
        plane.admin(),
        ["found", "operator"].map(|it| plane.namespace(it)),
    );
    let mut binding = object(
        "rbac.authorization.k8s.io/v1",
        "RoleBinding",
        &guarded,
        "operator",
    );
    binding["roleRef"] = json!({"kind": "ClusterRole", "name": "cluster-admin"});
    binding["subjects"] =
        json!([{"kind": "ServiceAccount", "namespace": home, "name": "flink-operator"}]);
    api.create(&binding).ok();
    api.create(&fixtures::operator_config(&home, "1.15.0", ""))
        .ok();
    let values = json!({"replicas": 1, "config": {"registration": {"onlyNamespaces": [guarded]}}});
    let release = Release::install(plane, &values);
    let pods = release.start_pods();
    pods[0].wait_until_ready();
    wait_for_sample(&pods[0], r#"weir_operator_config_maps{state="used"} 1"#);
    release.assert_nothing_was_forbidden();

    api.token(&home, "flink-operator");
    let mut pod = fixtures::pod(&home, "operator");
    pod["spec"]["serviceAccountName"] = "flink-operator".into();
    pod["spec"]["containers"][0]["env"] = json!([{"name": "WATCH_NAMESPACES", "value": guarded}]);
    api.create(&pod).ok();
    let mut lease = object(
        "coordination.k8s.io/v1",
        "Lease",
        &home,
        "flink-operator-lease",
    );
    lease["spec"] = json!({"holderIdentity": "operator"});
    api.create(&lease).ok();
    wait_for_sample(&pods[0], r#"weir_operator_config_maps{state="unproven"} 1"#);
}

#[test]
fn it_falls_behind_a_wrong_port_and_recovers_and_the_probe_leaves_no_trace() {
    let plane = ControlPlane::shared();
    let (api, guarded) = (plane.admin(), plane.namespace("probed"));
    let values = json!({
        "trial": true,
        "rbac": {"namespaced": false},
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
    eventually("a scan tells of it", || {
        scan(&release, &guarded).contains("last probe failed")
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
    let weir = Weir::at(super::WEIR)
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
