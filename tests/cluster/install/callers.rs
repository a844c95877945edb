//! With no value set, only the API server is answered: at the start, in each mode, and through each kind of change.

use std::sync::Arc;

use base64::prelude::{BASE64_STANDARD, Engine};
use serde_json::{Value, json};
use weir_lab::{
    ControlPlane, Crds, Http, Signal, Tool, eventually, eventually_some, fixtures, object, text,
};

use super::helm::CONFIGURATIONS;
use super::pod::Pod;
use super::release::{Release, decoded};
use super::upgrades::{HELMS, values_for};
use super::{exercise, items};

/// Lets a test call a pod by its own port.
pub const AS_LOCALHOST: &str = "--tls-host=localhost";
const FORGER: &str = "not-the-api-server";

fn clients(release: &Release) -> Vec<Value> {
    let registrations = CONFIGURATIONS.map(|kind| release.registration(kind));
    let webhooks = registrations.iter().flat_map(|it| items(&it["webhooks"]));
    Vec::from_iter(webhooks.map(|webhook| webhook["clientConfig"].clone()))
}

/// Waits until every webhook has the Secret's secret, and weir owns no field. Returns the path for validation.
pub fn wait_for_path(release: &Release) -> String {
    eventually_some("weir has filled in the path", || {
        let secret = decoded(&release.certificates(), "path");
        let is_done = |(kind, phase): (&str, &str)| {
            let (stored, path) = (
                release.registration(kind),
                format!("/{phase}/generated/{secret}"),
            );
            let mut managers = items(&stored["metadata"]["managedFields"]).iter();
            let mut webhooks = items(&stored["webhooks"]).iter();
            webhooks.all(|webhook| webhook["clientConfig"]["service"]["path"] == path)
                && managers.all(|entry| entry["manager"] != "weir")
        };
        let mut both = CONFIGURATIONS.into_iter().zip(["validate", "mutate"]);
        both.all(is_done)
            .then(|| format!("/validate/generated/{secret}"))
    })
}

/// Posts the delete of a cluster straight to a pod, and returns the status code.
pub fn post(pod: &Pod, ca: &str, path: &str) -> u16 {
    let review = json!({"apiVersion": "admission.k8s.io/v1", "kind": "AdmissionReview", "request": {
        "uid": "1", "operation": "DELETE", "userInfo": {"username": FORGER},
        "kind": {"kind": "FlinkDeployment"}, "resource": {"group": "flink.apache.org", "resource": "flinkdeployments"},
        "oldObject": fixtures::session_cluster("streaming", "etl"),
    }});
    let stranger = Http::trusting(&format!("https://localhost:{}", pod.port), ca);
    stranger
        .send(
            "POST",
            path,
            "application/json",
            review.to_string().as_bytes(),
        )
        .code
}

fn assert_strangers_are_turned_away(release: &Release, pods: &[Arc<Pod>], ca: &str) {
    let guess = format!("/validate/generated/{}", "0".repeat(48));
    let secret = decoded(&release.certificates(), "path");
    for pod in pods {
        for path in [
            "/",
            "/validate",
            "/mutate",
            "/validate/",
            "/validate/generated/",
            &guess,
        ] {
            assert_eq!(post(pod, ca, path), 404, "{path}");
        }
        let log = pod.process.log();
        assert!(!log.contains(FORGER) && !log.contains(&secret), "{log}");
    }
}

/// A release with no pods yet, and a cluster whose delete it would refuse.
fn install(helm: Tool) -> (Release<'static>, Value, Value) {
    let plane = ControlPlane::shared();
    let namespace = plane.namespace("streaming");
    let mut values = values_for(&namespace);
    values["extraArgs"] = json!([AS_LOCALHOST]);
    let cluster = exercise::occupied_cluster(&plane.admin(), &namespace);
    (Release::install_with(helm, plane, &values), values, cluster)
}

fn own_ca(release: &Release) -> String {
    decoded(&release.certificates(), "ca.crt")
}

#[test]
fn in_each_certificate_mode_replicas_agree_on_one_secret_and_answer_only_the_api_server() {
    let (release, mut values, cluster) = install(Tool::Helm4);
    let api = release.plane.admin();
    values["replicas"] = 3.into();
    release.upgrade(&values);
    let mut pods = release.start_pods();
    let path = wait_for_path(&release);
    exercise::wait_until_guarded(&api, &cluster);
    assert_strangers_are_turned_away(&release, &pods, &own_ca(&release));
    for pod in &pods {
        assert_eq!(post(pod, &own_ca(&release), &path), 200);
    }

    // The old pods run on for a while, and must leave the new bundle alone even where no policy stops them.
    let (certificates, ca) = release.own_certificate();
    values["certificates"] = certificates;
    values["extraArgs"] = json!([]);
    values["rbac"] = json!({"admissionPolicy": false});
    release.upgrade(&values);
    release.roll(&mut pods);
    assert_eq!(wait_for_path(&release), path);
    assert!(
        clients(&release)
            .iter()
            .all(|client| client["caBundle"] == BASE64_STANDARD.encode(&ca))
    );
    exercise::wait_until_guarded(&api, &cluster);
    assert_strangers_are_turned_away(&release, &pods, &ca);
    release.uninstall();

    // From the start with cert-manager, whose part the test plays.
    drop(pods);
    for kind in ["Issuer", "Certificate"] {
        Crds::install_custom(&api, "cert-manager.io/v1", kind);
    }
    values["certificates"] = json!({"mode": "cert-manager"});
    values["rbac"] = json!({});
    let release = Release::install(release.plane, &values);
    let (_, ca) = release.own_certificate();
    for kind in CONFIGURATIONS {
        let mut stored = release.registration(kind);
        for webhook in stored["webhooks"].as_array_mut().unwrap() {
            webhook["clientConfig"]["caBundle"] = BASE64_STANDARD.encode(&ca).into();
        }
        api.manager("cainjector").put(&stored).ok();
    }
    let pods = release.start_pods();
    assert_ne!(wait_for_path(&release), path);
    exercise::wait_until_guarded(&api, &cluster);
    assert_strangers_are_turned_away(&release, &pods, &ca);
    assert_eq!(decoded(&release.certificates(), "ca.key"), "");
    release.assert_nothing_was_forbidden();
    release.uninstall();
}

#[test]
fn an_upgrade_keeps_the_path_and_one_that_the_values_set_is_never_replaced() {
    for helm in HELMS {
        let (release, mut values, cluster) = install(helm);
        let mut pods = release.start_pods();
        let path = wait_for_path(&release);
        let before = clients(&release);
        pods[0].process.signal(Signal::STOP);
        values["config"]["registration"]["timeoutSeconds"] = 7.into();
        release.upgrade(&values);
        assert_eq!(clients(&release), before);
        pods[0].process.signal(Signal::CONT);

        // As long as one of weir's own, and with no policy to stop the old pod.
        let own = "a".repeat(48);
        values["rbac"] = json!({"admissionPolicy": false});
        values["callers"] = json!({"pathSecret": own});
        release.upgrade(&values);
        eventually("the old pod has seen the path", || {
            pods[0].process.log().contains("gets 404 from this replica")
        });
        release.roll(&mut pods);
        assert!(
            clients(&release)
                .iter()
                .all(|client| text(client, "/service/path").ends_with(&own))
        );
        exercise::wait_until_guarded(&release.plane.admin(), &cluster);

        release.helm(&["rollback", &release.name]).ok();
        release.roll(&mut pods);
        assert_eq!(wait_for_path(&release), path);
        exercise::wait_until_guarded(&release.plane.admin(), &cluster);
        release.uninstall();
    }
}

#[test]
fn a_pod_that_is_stopping_fills_in_nothing_and_the_next_one_does() {
    let (release, mut values, _) = install(Tool::Helm4);
    values["drainSeconds"] = 8.into();
    release.upgrade(&values);
    let pod = release.start_pods().remove(0);
    let path = wait_for_path(&release);
    pod.process.signal(Signal::TERM);
    eventually("it is stopping", || !pod.ops.answers(&pod.readiness_path));
    let remove = json!([{"op": "remove", "path": "/webhooks/0/clientConfig/service/path"}]);
    release
        .plane
        .admin()
        .json_patch(&release.registration(CONFIGURATIONS[0]), &remove)
        .ok();
    assert!(pod.process.wait().success());
    assert_eq!(clients(&release)[0]["service"]["path"], Value::Null);

    let _pods = release.start_pods();
    assert_eq!(wait_for_path(&release), path);
    release.uninstall();
}

#[test]
fn after_a_sync_that_replaces_everything_or_a_secret_lost_with_no_pod_up_weir_guards_again() {
    let (release, _, cluster) = install(Tool::Helm4);
    let (api, pods) = (release.plane.admin(), release.start_pods());
    let first = wait_for_path(&release);
    let rendered = release.helm(&["get", "manifest", &release.name]).ok();
    // weir could repair a registration between kubectl's read of it and its write, which is a conflict.
    pods[0].process.signal(Signal::STOP);
    release
        .plane
        .kubectl_with_input(&["replace", "-f", "-"], &rendered)
        .ok();
    assert!(
        clients(&release)
            .iter()
            .all(|client| client["service"]["path"].is_null())
    );
    pods[0].process.signal(Signal::CONT);
    let second = wait_for_path(&release);
    exercise::wait_until_guarded(&api, &cluster);
    assert_strangers_are_turned_away(&release, &pods, &own_ca(&release));

    pods[0].terminate();
    let name = format!("{}-certificates", release.name);
    api.delete(&object("v1", "Secret", &release.name, &name))
        .ok();
    let _pods = release.start_pods();
    exercise::wait_until_guarded(&api, &cluster);
    assert!(![first, second].contains(&wait_for_path(&release)));
    release.uninstall();
}
