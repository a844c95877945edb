//! The chart, installed by real Helm on a real API server.

use std::collections::BTreeSet;
use std::sync::Arc;

use base64::prelude::{BASE64_STANDARD, Engine};
use serde_json::{Value, json};
use weir_lab::{
    Api, ControlPlane, Output, Tool, command, eventually, free_port, object, run, run_with_input,
    scratch_dir, text,
};

use super::balancer::Balancer;
use super::helm::CONFIGURATIONS;
use super::pod::Pod;

pub struct Release<'a> {
    pub plane: &'a ControlPlane,
    /// Of the release, its namespace and its objects.
    pub name: String,
    pub balancer: Balancer,
    helm: Tool,
    port: u16,
}

/// A namespace that admits only pods of the restricted Pod Security level.
pub fn restricted_namespace(plane: &ControlPlane) -> String {
    let name = plane.namespace("weir");
    let label =
        json!({"metadata": {"labels": {"pod-security.kubernetes.io/enforce": "restricted"}}});
    plane
        .admin()
        .merge_patch(&object("v1", "Namespace", "", &name), &label)
        .ok();
    name
}

/// `action` is Helm's verb, the release's name, and any flags.
fn apply(helm: Tool, plane: &ControlPlane, action: &[&str], port: u16, values: &Value) -> Output {
    let mut helm = plane.command(helm.path());
    helm.args(action).arg(super::project("manifests/chart"));
    helm.args(["--namespace", action[1], "--values", "-"]);
    // It costs seconds each time, and `chart.rs` has the API server validate every option.
    helm.arg("--disable-openapi-validation");
    // Only root could listen on 443.
    helm.arg(format!("--set=service.port={port}"));
    run_with_input(&mut helm, &values.to_string())
}

impl<'a> Release<'a> {
    pub fn install(plane: &'a ControlPlane, values: &Value) -> Self {
        Self::install_with(Tool::Helm, plane, values)
    }

    pub fn install_with(helm: Tool, plane: &'a ControlPlane, values: &Value) -> Self {
        let (name, port) = (restricted_namespace(plane), free_port());
        apply(helm, plane, &["install", &name], port, values).ok();
        let service = plane
            .admin()
            .get(&object("v1", "Service", &name, &name))
            .ok();
        let balancer = Balancer::start(text(&service, "/spec/clusterIP"), port);
        Self {
            plane,
            name,
            balancer,
            helm,
            port,
        }
    }

    pub fn upgrade(&self, values: &Value) {
        self.try_upgrade(values, &[]).ok();
    }

    pub fn try_upgrade(&self, values: &Value, flags: &[&str]) -> Output {
        let action = [&["upgrade", &self.name], flags].concat();
        apply(self.helm, self.plane, &action, self.port, values)
    }

    /// Runs the Helm that installed it, in the project's folder and the release's namespace.
    pub fn helm(&self, arguments: &[&str]) -> Output {
        let mut helm = self.plane.command(self.helm.path());
        helm.current_dir(super::project(""));
        run(helm.args(arguments).args(["--namespace", &self.name]))
    }

    pub fn uninstall(&self) {
        self.helm(&["uninstall", &self.name]).ok();
    }

    /// Starts as many pods as the Deployment asks for, all at once.
    pub fn start_pods(&self) -> Vec<Arc<Pod>> {
        let deployment = self.get("apps/v1", "Deployment", "");
        let replicas = 0..deployment["spec"]["replicas"].as_u64().unwrap();
        let pods: Vec<_> = replicas
            .map(|_| Arc::new(Pod::spawn(self.plane, &deployment)))
            .collect();
        pods.iter().for_each(|pod| self.balancer.add(pod));
        pods
    }

    /// Replaces the pods one at a time, as the Deployment's strategy says: the new one first.
    pub fn roll(&self, pods: &mut [Arc<Pod>]) {
        let deployment = self.get("apps/v1", "Deployment", "");
        assert_eq!(
            deployment["spec"]["strategy"]["rollingUpdate"],
            json!({"maxSurge": 1, "maxUnavailable": 0})
        );
        for pod in pods {
            let successor = Arc::new(Pod::spawn(self.plane, &deployment));
            self.balancer.add(&successor);
            std::mem::replace(pod, successor).terminate();
        }
    }

    /// The object whose name is the release's and `suffix`.
    pub fn get(&self, api_version: &str, kind: &str, suffix: &str) -> Value {
        let reference = object(
            api_version,
            kind,
            &self.name,
            &format!("{}{suffix}", self.name),
        );
        self.plane.admin().get(&reference).ok()
    }

    pub fn certificates(&self) -> Value {
        self.get("v1", "Secret", "-certificates")
    }

    pub fn registration(&self, kind: &str) -> Value {
        let reference = object("admissionregistration.k8s.io/v1", kind, "", &self.name);
        self.plane.admin().get(&reference).ok()
    }

    /// A client with the token of weir's account.
    pub fn account(&self) -> Api {
        let api = self.plane.admin();
        api.with_token(&api.token(&self.name, &self.name))
    }

    /// Values for the certificate mode `files`, and the CA. It also makes the Secret that cert-manager would.
    pub fn own_certificate(&self) -> (Value, String) {
        let (folder, name) = (scratch_dir("tls"), &self.name);
        let host = format!("{name}.{name}.svc");
        let mut weir = command(super::WEIR);
        run(weir
            .args(["certs", "--host", &host, "localhost", "--dir"])
            .arg(folder.path()))
        .ok();
        let read = |file| std::fs::read_to_string(folder.path().join(file)).unwrap();
        let mut secret = object("v1", "Secret", name, &format!("{name}-tls"));
        secret["stringData"] = json!({"tls.crt": read("tls.crt"), "tls.key": read("tls.key")});
        self.plane.admin().create(&secret).ok();
        let files = json!({"secretName": secret["metadata"]["name"], "caBundle": read("ca.crt")});
        (json!({"mode": "files", "files": files}), read("ca.crt"))
    }

    pub fn wait_until_injected(&self) {
        wait_until_injected(self.plane, &self.name, &self.name);
    }

    /// What the API server's audit log shows of weir's account: `verb resource`, and whether it was forbidden.
    pub fn requests(&self) -> BTreeSet<(String, bool)> {
        let account = format!("system:serviceaccount:{0}:{0}", self.name);
        let events = self.plane.audit_log();
        let own = events.iter().filter(|event| {
            event["user"]["username"] == *account && event["objectRef"].is_object()
        });
        own.map(|event| {
            let what = format!(
                "{} {}",
                text(event, "/verb"),
                text(event, "/objectRef/resource")
            );
            (what, event["responseStatus"]["code"] == 403)
        })
        .collect()
    }

    pub fn assert_nothing_was_forbidden(&self) {
        let requests = self.requests();
        assert!(
            !requests.is_empty() && requests.iter().all(|(_, forbidden)| !forbidden),
            "{requests:?}"
        );
    }
}

pub fn wait_until_injected(plane: &ControlPlane, namespace: &str, name: &str) {
    let api = plane.admin();
    eventually("every webhook has the Secret's bundle", || {
        let secret = api
            .get(&object(
                "v1",
                "Secret",
                namespace,
                &format!("{name}-certificates"),
            ))
            .ok();
        CONFIGURATIONS.iter().all(|kind| {
            let stored = api
                .get(&object("admissionregistration.k8s.io/v1", kind, "", name))
                .ok();
            let bundle = text(&secret, "/data/ca.crt");
            let mut webhooks = stored["webhooks"].as_array().unwrap().iter();
            webhooks.all(|webhook| webhook["clientConfig"]["caBundle"] == bundle)
        })
    });
}

/// One key of a Secret.
pub fn decoded(secret: &Value, key: &str) -> String {
    String::from_utf8(
        BASE64_STANDARD
            .decode(text(secret, &format!("/data/{key}")))
            .unwrap(),
    )
    .unwrap()
}
