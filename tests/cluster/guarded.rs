//! A namespace that a weir of its own guards, and assertions about that weir's answers.

use serde_json::{Value, json};
use weir_lab::{Api, ControlPlane, Reply, Weir, WeirBuilder, eventually_some, fixtures, text};
pub use weir_lab::{changed, says};

pub const BINARY: &str = env!("CARGO_BIN_EXE_weir");
pub const NO_FILTERS: &str = "registration: {filters: false}\n";

pub struct Guarded {
    pub plane: &'static ControlPlane,
    pub namespace: String,
    pub weir: Weir,
    pub api: Api,
}

impl Guarded {
    pub fn new(config: &str) -> Self {
        Self::with(|weir, _| weir.config(config))
    }

    /// `adjust` also gets the name of the namespace.
    pub fn with(adjust: impl FnOnce(WeirBuilder, &str) -> WeirBuilder) -> Self {
        let plane = ControlPlane::shared();
        let namespace = plane.namespace("admission");
        let weir = adjust(Weir::at(BINARY).cluster(plane), &namespace).start();
        weir.register(plane, &namespace);
        Self {
            plane,
            namespace,
            weir,
            api: plane.admin(),
        }
    }

    pub fn application(&self, name: &str) -> Value {
        fixtures::deploy(&self.api, &fixtures::application(&self.namespace, name))
    }

    pub fn cluster(&self, name: &str) -> Value {
        fixtures::deploy(&self.api, &fixtures::session_cluster(&self.namespace, name))
    }

    pub fn session_job(&self, name: &str, cluster: &str) -> Value {
        fixtures::deploy(
            &self.api,
            &fixtures::session_job(&self.namespace, name, cluster),
        )
    }

    /// Takes a deployed resource to its next generation, and reconciles that.
    pub fn upgrade(&self, resource: &Value) -> Value {
        let nonce = resource["metadata"]["generation"].clone();
        self.reconcile(
            &self
                .api
                .merge_patch(resource, &json!({"spec": {"restartNonce": nonce}}))
                .ok(),
        )
    }

    /// Records the stored spec as deployed and stable.
    pub fn reconcile(&self, resource: &Value) -> Value {
        let mut stored = self.api.get(resource).ok();
        stored["status"] = fixtures::deployed_status(&stored);
        self.api.status().put(&stored).ok()
    }

    pub fn annotate(&self, resource: &Value, key: &str, value: &str) -> Value {
        self.api
            .merge_patch(
                resource,
                &json!({"metadata": {"annotations": {key: value}}}),
            )
            .ok()
    }

    pub fn operator(&self) -> Api {
        self.api
            .as_user(fixtures::FLINK_OPERATOR)
            .manager("flink-operator")
            .status()
    }

    /// Waits until the one Event with this reason has counted to `count`, and returns its message.
    pub fn event(&self, about: &Value, reason: &str, count: u64) -> String {
        eventually_some(
            &format!("one {reason} Event counts to {count}"),
            || match &self.api.events(about, reason)[..] {
                [event] if event["count"] == count => Some(text(event, "/message").to_owned()),
                _ => None,
            },
        )
    }

    /// Stops weir, so that whatever it was going to write has been written.
    pub fn all_records(&self) -> Vec<Value> {
        assert!(self.weir.terminate().success());
        self.weir.audit_records()
    }
}

/// Returns the message.
#[track_caller]
pub fn refused(reply: &Reply, rule: &str) -> String {
    assert_eq!(
        (reply.code, text(&reply.body, "/reason")),
        (409, "Conflict"),
        "{reply}"
    );
    let (_, message) = reply
        .message()
        .split_once(&format!("denied the request: {rule}: "))
        .unwrap_or_else(|| panic!("not by {rule}: {reply}"));
    message.to_owned()
}

/// Returns the warnings as one text.
#[track_caller]
pub fn warned(reply: &Reply, rule: &str) -> String {
    assert!(reply.is_ok() && !reply.warnings.is_empty(), "{reply}");
    let line = |warning: &String| {
        assert!(warning.len() <= 120, "too long: {warning}");
        warning
            .strip_prefix(&format!("{rule}: "))
            .unwrap_or_else(|| panic!("not by {rule}: {warning}"))
            .to_owned()
    };
    reply
        .warnings
        .iter()
        .map(line)
        .collect::<Vec<_>>()
        .join(" ")
}

#[track_caller]
pub fn passed(reply: Reply) -> Value {
    assert_eq!(reply.warnings, [] as [&str; 0]);
    reply.ok()
}
