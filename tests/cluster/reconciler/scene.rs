//! A namespace, and a weir that reconciles it with no more than the permissions it documents.

use std::cell::Cell;

use serde_json::{Value, json};
use weir_lab::{
    Api, ControlPlane, Weir, WeirBuilder, eventually, eventually_some, fixtures, object, text,
};

use super::pods;

pub const CRASH_LOOP: &str = "weir.dev/crash-loop";
pub const ADAPTIVE: &str = "weir.dev/adaptive-scheduler";
pub const REASON: &str = "weir.dev/adaptive-scheduler-reason";
pub const OBSERVED: &str = "weir.dev/observed-scheduler";
pub const CRASH_EVENT: &str = "JobManagerCrashLoop";
const RBAC: &str = "rbac.authorization.k8s.io/v1";

pub struct Scene<'a> {
    pub plane: &'a ControlPlane,
    pub api: Api,
    pub namespace: String,
    sentinels: Cell<u32>,
}

impl<'a> Scene<'a> {
    pub fn new(label: &str) -> Self {
        Self::on(ControlPlane::shared(), label)
    }

    pub fn on(plane: &'a ControlPlane, label: &str) -> Self {
        let scene = Self {
            plane,
            api: plane.admin(),
            namespace: plane.namespace(label),
            sentinels: Cell::new(0),
        };
        scene.allow_all_but("");
        let mut binding = object(RBAC, "RoleBinding", &scene.namespace, "weir");
        binding["roleRef"] = json!({"kind": "Role", "name": "weir"});
        binding["subjects"] = json!([{"kind": "ServiceAccount", "name": "default"}]);
        scene.api.create(&binding).ok();
        scene
    }

    pub fn allow_all_but(&self, denied: &str) {
        let needs: [(&str, &str, &[&str]); 6] = [
            (
                "flink.apache.org",
                "flinkdeployments",
                &["get", "list", "watch", "patch"],
            ),
            ("flink.apache.org", "flinksessionjobs", &["list"]),
            ("", "pods", &["list", "watch"]),
            ("", "services", &["get"]),
            ("", "events", &["get", "create", "update"]),
            (
                "coordination.k8s.io",
                "leases",
                &["get", "create", "update"],
            ),
        ];
        let mut role = object(RBAC, "Role", &self.namespace, "weir");
        role["rules"] = needs
            .iter()
            .filter(|(_, resource, _)| *resource != denied)
            .map(|(group, resource, verbs)| json!({"apiGroups": [group], "resources": [resource], "verbs": verbs}))
            .collect();
        self.api.apply(&role).ok();
    }

    /// `changes` is merged into a configuration with short waits.
    pub fn weir(&self, changes: Value) -> WeirBuilder {
        let mut config = json!({"reconciler": {
            "namespaces": [self.namespace], "leaseNamespace": self.namespace,
            "quietSeconds": 0, "stuckAfterSeconds": 1, "leaseSeconds": 120,
        }});
        json_patch::merge(&mut config, &changes);
        let token = self.api.token(&self.namespace, "default");
        Weir::at(env!("CARGO_BIN_EXE_weir"))
            .kubeconfig(&self.plane.kubeconfig_for(&token))
            .config(&config.to_string())
            .reconciler()
    }

    /// An application that its operator has not deployed, so no JobManager is asked about it until it has a pod.
    pub fn application(&self, name: &str) -> Value {
        self.api
            .create(&fixtures::application(&self.namespace, name))
            .ok()
    }

    /// A deployed resource with a healthy pod.
    pub fn running(&self, resource: &Value) -> Value {
        let stored = fixtures::deploy(&self.api, resource);
        pods::start(&self.api, &stored, "a", pods::healthy());
        stored
    }

    pub fn annotation(&self, resource: &Value, name: &str) -> Option<String> {
        let stored = self.api.get(resource).ok();
        stored["metadata"]["annotations"][name]
            .as_str()
            .map(str::to_owned)
    }

    #[track_caller]
    pub fn await_annotation(&self, resource: &Value, name: &str) -> String {
        let what = format!("{} has {name}", text(resource, "/metadata/name"));
        eventually_some(&what, || self.annotation(resource, name))
    }

    #[track_caller]
    pub fn await_no_annotation(&self, resource: &Value, name: &str) {
        eventually("the annotation goes", || {
            self.annotation(resource, name).is_none()
        });
    }

    /// The only Event with this reason, once its count is at least `count`, which it must not pass.
    #[track_caller]
    pub fn await_event(&self, resource: &Value, reason: &str, count: u64) -> Value {
        let mut events = eventually_some(&format!("{reason} counts {count}"), || {
            let events = self.api.events(resource, reason);
            (events.first()?["count"].as_u64()? >= count).then_some(events)
        });
        assert_eq!(
            (events.len(), events[0]["count"].as_u64()),
            (1, Some(count))
        );
        events.remove(0)
    }

    /// Returns when weir has dealt with a later crash loop, and so has seen all that came before.
    #[track_caller]
    pub fn catch_up(&self) {
        self.sentinels.set(self.sentinels.get() + 1);
        let sentinel = self.application(&format!("sentinel-{}", self.sentinels.get()));
        pods::start(&self.api, &sentinel, "a", pods::looping(2));
        self.await_event(&sentinel, CRASH_EVENT, 1);
        self.await_annotation(&sentinel, CRASH_LOOP);
    }

    /// The API server's audit events for weir's writes to `resource` and to its Events.
    pub fn writes_about(&self, resource: &Value) -> Vec<Value> {
        let account = format!("system:serviceaccount:{}:default", self.namespace);
        let mut events = self.plane.audit_log();
        events.retain(|event| {
            text(event, "/user/username") == account
                && !matches!(text(event, "/verb"), "get" | "list" | "watch")
                && !text(event, "/requestURI").contains("dryRun")
                && text(event, "/objectRef/name").split('.').next()
                    == Some(text(resource, "/metadata/name"))
        });
        events
    }
}

/// The audit records of `rule` for the resource `name`.
pub fn records(weir: &Weir, rule: &str, name: &str) -> Vec<Value> {
    let mut records = weir.audit_records();
    records.retain(|record| record["rule"] == rule && record["name"] == name);
    records
}

pub fn leads(weir: &Weir) -> bool {
    weir.metric("weir_leader", &[]) == 1.0
}

#[track_caller]
pub fn await_findings(weir: &Weir, rule: &str, count: u32) {
    eventually(&format!("weir counts {count} of {rule}"), || {
        weir.metric("weir_findings", &[rule]) == f64::from(count)
    });
}

#[track_caller]
pub fn await_probe(weir: &Weir, outcome: &str) {
    eventually(&format!("a probe ends as {outcome}"), || {
        weir.metric("weir_jobmanager_probes_total", &[outcome]) > 0.0
    });
}
