//! Installs, upgrades and removals on a real API server, with weir running under the chart's own account.

use std::collections::BTreeSet;
use std::fs;
use std::sync::Arc;

use base64::prelude::{BASE64_STANDARD, Engine};
use serde_json::{Value, json};
use weir_lab::{
    Api, ControlPlane, Signal, eventually, fixtures, free_port, object, run, scratch_dir, text,
};

use super::balancer::Balancer;
use super::helm::{CONFIGURATIONS, NAMESPACE};
use super::pod::Pod;
use super::release::{Release, decoded, wait_until_injected};
use super::{exercise, items, project};

/// `verb resource` for each grant to the release's account.
fn granted(release: &Release) -> BTreeSet<String> {
    let api = release.plane.admin();
    let roles = ["ClusterRole", "Role"]
        .map(|kind| api.list("rbac.authorization.k8s.io/v1", kind, ""))
        .concat();
    let own = roles
        .iter()
        .filter(|role| role["metadata"]["name"] == *release.name);
    let mut granted = BTreeSet::new();
    for rule in own.flat_map(|role| items(&role["rules"])) {
        for resource in items(&rule["resources"]) {
            let verbs = items(&rule["verbs"]).iter();
            granted.extend(verbs.map(|verb| format!("{} {}", text(verb, ""), text(resource, ""))));
        }
    }
    granted
}

fn assert_no_trace(api: &Api) {
    let api = api.query("labelSelector=app.kubernetes.io%2Fname%3Dweir");
    let policies = [
        "ValidatingAdmissionPolicy",
        "ValidatingAdmissionPolicyBinding",
    ];
    for kind in [CONFIGURATIONS, policies].concat() {
        assert_eq!(
            api.list("admissionregistration.k8s.io/v1", kind, ""),
            [Value::Null; 0]
        );
    }
    for kind in ["ClusterRole", "ClusterRoleBinding"] {
        assert_eq!(
            api.list("rbac.authorization.k8s.io/v1", kind, ""),
            [Value::Null; 0]
        );
    }
}

#[test]
fn a_default_install_uses_each_permission_lacks_none_and_is_upgraded_and_removed() {
    let plane = ControlPlane::builder().minimal_crds().start();
    let api = plane.admin();
    let release = Release::install(&plane, &json!({"drainSeconds": 2}));
    let mut pods = release.start_pods();
    let namespace = plane.namespace("streaming");
    exercise::everything(&plane, &namespace, &plane.namespace("operator"));

    // With no rights, this operator makes weir ask about each namespace.
    api.create(&fixtures::operator_config(&namespace, "1.15.0", ""))
        .ok();
    eventually("weir looks into the operator", || {
        release
            .requests()
            .contains(&("list namespaces".to_owned(), false))
    });

    let secret = release.certificates();
    api.delete(&secret).ok();
    eventually("weir makes its Secret anew", || {
        api.get(&secret).body["data"].is_object()
    });
    release.wait_until_injected();

    release.upgrade(&json!({"trial": true, "drainSeconds": 2}));
    release.roll(&mut pods);
    let cluster = object(fixtures::FLINK_API, "FlinkDeployment", &namespace, "etl");
    let warned = api.dry_run().delete(&cluster);
    assert!(
        warned.is_ok() && warned.warnings.concat().contains("blocked-delete"),
        "{warned}"
    );

    release.helm(&["rollback", &release.name]).ok();
    let audit = [
        "audit",
        "--verdict=refused",
        "--weir-namespace",
        &release.name,
    ];
    let history = run(plane.command(super::WEIR).args(audit));
    assert!(
        history.stdout.contains("stale-status") && !history.stderr.contains("killed"),
        "the refusals of the replaced pods are gone: {history}"
    );

    release.assert_nothing_was_forbidden();
    let mut used: BTreeSet<_> = release
        .requests()
        .into_iter()
        .map(|(what, _)| what)
        .collect();
    // The log calls an apply that makes an object a patch.
    used.extend(["create secrets", "create configmaps"].map(String::from));
    let granted = granted(&release);
    assert_eq!(granted, used);
    assert!(granted.iter().all(|grant| !grant.starts_with("delete")));

    release.uninstall();
    assert_no_trace(&api);
    assert_eq!(api.find(&secret), None);
}

#[test]
fn a_namespaced_install_works_and_can_see_no_other_namespace() {
    // On the shared one, weir would look into other tests' operators.
    let plane = &ControlPlane::builder().minimal_crds().start();
    let [guarded, operator, other] =
        ["guarded", "operator", "other"].map(|label| plane.namespace(label));
    let values = json!({
        "rbac": {"operatorNamespaces": [operator]},
        "config": {"registration": {"onlyNamespaces": [guarded]}},
    });
    let release = Release::install(plane, &values);
    let _pods = release.start_pods();
    exercise::everything(plane, &guarded, &operator);
    release.assert_nothing_was_forbidden();

    let weir = release.account();
    let cluster = exercise::occupied_cluster(&plane.admin(), &other);
    assert_eq!(weir.get(&cluster).code, 403);
    assert_eq!(weir.merge_patch(&cluster, &json!({})).code, 403);
    assert_eq!(
        weir.create(&object("v1", "Event", &other, "planted")).code,
        403
    );
    for pods in [
        "/api/v1/pods".to_owned(),
        format!("/api/v1/namespaces/{other}/pods"),
    ] {
        assert_eq!(weir.http().get(&pods).code, 403);
    }
    assert_eq!(
        weir.create(&object("v1", "Secret", &release.name, "another"))
            .code,
        403
    );
    assert_eq!(
        weir.apply(&object("v1", "Secret", &release.name, "another"))
            .code,
        403
    );
    for name in ["another", &release.name] {
        let mut config = object("v1", "ConfigMap", &release.name, name);
        config["data"] = json!({"config.yaml": "modes: {default: off}"});
        for reply in [weir.apply(&config), weir.create(&config), weir.put(&config)] {
            assert_eq!(reply.code, 403, "{reply}");
        }
    }
    plane.admin().delete(&cluster).ok();
}

#[test]
fn the_plain_manifests_are_applied_reapplied_and_deleted_with_kustomize() {
    let plane = ControlPlane::builder().minimal_crds().start();
    let (api, manifests) = (plane.admin(), project("manifests"));
    let kustomize = |action: &[&str]| {
        plane
            .kubectl(&[action, &["-k", manifests.to_str().unwrap()]].concat())
            .ok()
    };
    kustomize(&["apply"]);
    let pod = Arc::new(Pod::spawn(
        &plane,
        &api.get(&object("apps/v1", "Deployment", NAMESPACE, "weir"))
            .ok(),
    ));
    pod.wait_until_ready();
    wait_until_injected(&plane, NAMESPACE, "weir");

    let history = object("v1", "ConfigMap", NAMESPACE, "weir-audit-history");
    eventually("weir has begun its history", || {
        api.get(&history).body["data"].is_object()
    });

    // What weir has written is no drift, to either kind of apply.
    assert_eq!(kustomize(&["diff"]), "");
    kustomize(&["apply", "--server-side"]);
    assert_eq!(kustomize(&["diff", "--server-side"]), "");
    let secret = object("v1", "Secret", NAMESPACE, "weir-certificates");
    let ca = decoded(&api.get(&secret).ok(), "ca.crt");
    // weir could repair a registration between kubectl's read of it and its write, which is a conflict.
    pod.process.signal(Signal::STOP);
    kustomize(&["replace"]);
    assert!(api.get(&history).ok()["data"].is_object());
    pod.process.signal(Signal::CONT);
    eventually("the emptied Secret is filled", || {
        decoded(&api.get(&secret).ok(), "ca.crt").contains(&ca)
    });
    wait_until_injected(&plane, NAMESPACE, "weir");

    // Only root could listen on 443.
    let port = free_port();
    let validating = object(
        "admissionregistration.k8s.io/v1",
        CONFIGURATIONS[0],
        "",
        "weir",
    );
    let webhooks = 0..items(&api.get(&validating).ok()["webhooks"]).len();
    let moves = webhooks.map(|n| json!({"op": "replace", "path": format!("/webhooks/{n}/clientConfig/service/port"), "value": port}));
    api.json_patch(&validating, &moves.collect()).ok();
    let moved = json!([{"op": "replace", "path": "/spec/ports/0/port", "value": port}]);
    let service = api
        .json_patch(&object("v1", "Service", NAMESPACE, "weir"), &moved)
        .ok();
    let balancer = Balancer::start(text(&service, "/spec/clusterIP"), port);
    balancer.add(&pod);
    exercise::wait_until_guarded(
        &api,
        &exercise::occupied_cluster(&api, &plane.namespace("streaming")),
    );

    kustomize(&["delete", "--wait=false"]);
    assert_no_trace(&api);
}

#[test]
fn with_files_a_client_ca_and_a_path_secret_only_the_api_server_is_served() {
    let folder = scratch_dir("callers");
    let file = |name: &str| folder.path().join(name);
    let caller = rcgen::generate_simple_self_signed(["kube-apiserver".to_owned()]).unwrap();
    let user = json!({
        "client-certificate-data": BASE64_STANDARD.encode(caller.cert.pem()),
        "client-key-data": BASE64_STANDARD.encode(caller.signing_key.serialize_pem()),
    });
    fs::write(
        file("users"),
        json!({"apiVersion": "v1", "kind": "Config", "users": [{"name": "*", "user": user}]})
            .to_string(),
    )
    .unwrap();
    let plugins = ["ValidatingAdmissionWebhook", "MutatingAdmissionWebhook"].map(|name| json!({"name": name, "configuration": {
        "apiVersion": "apiserver.config.k8s.io/v1", "kind": "WebhookAdmissionConfiguration", "kubeConfigFile": file("users"),
    }}));
    let admission = json!({"apiVersion": "apiserver.config.k8s.io/v1", "kind": "AdmissionConfiguration", "plugins": plugins});
    fs::write(file("admission"), admission.to_string()).unwrap();
    let flag = format!(
        "--admission-control-config-file={}",
        file("admission").display()
    );
    let plane = ControlPlane::builder()
        .minimal_crds()
        .api_server_arg(&flag)
        .start();

    let release = Release::install(&plane, &json!({}));
    let (certificates, ca) = release.own_certificate();
    let secret = "0123456789abcdef0123456789abcdef";
    let mut values = json!({
        "replicas": 1, "drainSeconds": 0, "reconciler": {"enabled": false},
        "certificates": certificates,
        "callers": {"pathSecret": secret},
    });
    let post = |pod: &Pod| {
        let stranger = weir_lab::Http::trusting(&format!("https://localhost:{}", pod.port), &ca);
        stranger
            .try_send("POST", "/validate", "application/json", b"{}")
            .map(|reply| reply.code)
            .ok()
    };
    let api = plane.admin();
    let cluster = exercise::occupied_cluster(&api, &plane.namespace("streaming"));

    release.upgrade(&values);
    let mut pods = release.start_pods();
    exercise::wait_until_guarded(&api, &cluster);
    assert_eq!(post(&pods[0]), Some(404));

    values["callers"] = json!({"clientCA": caller.cert.pem()});
    release.upgrade(&values);
    release.roll(&mut pods);
    exercise::wait_until_guarded(&api, &cluster);
    assert_eq!(post(&pods[0]), None);
    super::callers::wait_for_path(&release);
    release.assert_nothing_was_forbidden();
}
