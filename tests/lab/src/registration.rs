//! Webhook registrations that tests can add to a shared control plane.

use std::sync::LazyLock;

use serde_json::{Value, json};

use crate::api::{Api, object, text};
use crate::control_plane::{ControlPlane, next_number};
use crate::ports::free_port;
use crate::wait::eventually;

const PROBE_LABEL: &str = "lab.weir.dev/probe";
const PROBE_WEBHOOK: &str = "probe.lab.weir.dev";

/// Webhook configurations that are in effect until this is dropped.
///
/// The API server loads a configuration some time after it has stored it. So each gets one more
/// webhook, which always fails for one labelled ConfigMap: a dry run shows when it is loaded.
#[must_use = "dropping it removes the webhooks"]
pub struct Registration {
    api: Api,
    configurations: Vec<Value>,
}

impl Registration {
    /// Registers `configurations` under new names, for `namespaces` only, or for all if there are
    /// none, and waits until the API server calls them.
    pub fn new(plane: &ControlPlane, mut configurations: Vec<Value>, namespaces: &[&str]) -> Self {
        let api = plane.admin();
        for configuration in &mut configurations {
            let name = format!(
                "{}-{}",
                text(configuration, "/metadata/name"),
                next_number()
            );
            let mut webhooks = configuration["webhooks"]
                .as_array()
                .cloned()
                .unwrap_or_default();
            if !namespaces.is_empty() {
                webhooks
                    .iter_mut()
                    .for_each(|webhook| confine(webhook, namespaces));
            }
            webhooks.push(probe_webhook(&name));
            configuration["metadata"]["name"] = name.into();
            configuration["webhooks"] = webhooks.into();
            api.create(configuration).ok();
        }
        let registration = Self {
            api,
            configurations,
        };
        registration.wait_until_loaded(true);
        registration
    }

    /// Removes the configurations, and waits until the API server no longer calls them.
    pub fn remove(self) {
        for configuration in &self.configurations {
            self.api.delete(configuration).ok();
        }
        self.wait_until_loaded(false);
    }

    fn wait_until_loaded(&self, loaded: bool) {
        for configuration in &self.configurations {
            let mut probe = object("v1", "ConfigMap", "default", "probe");
            probe["metadata"]["labels"] = json!({PROBE_LABEL: configuration["metadata"]["name"]});
            eventually("the API server has noticed the change of webhooks", || {
                self.api
                    .dry_run()
                    .create(&probe)
                    .message()
                    .contains(PROBE_WEBHOOK)
                    == loaded
            });
        }
    }
}

impl Drop for Registration {
    fn drop(&mut self) {
        for configuration in &self.configurations {
            // The control plane may be gone already, or frozen.
            let path = self.api.path_of(configuration);
            self.api
                .http()
                .impatient()
                .try_send("DELETE", &path, "", b"")
                .ok();
        }
    }
}

fn confine(webhook: &mut Value, namespaces: &[&str]) {
    let expressions = &mut webhook["namespaceSelector"]["matchExpressions"];
    let mut all = expressions.as_array().cloned().unwrap_or_default();
    all.push(json!({"key": "kubernetes.io/metadata.name", "operator": "In", "values": namespaces}));
    *expressions = all.into();
}

fn probe_webhook(configuration: &str) -> Value {
    static UNSERVED_PORT: LazyLock<u16> = LazyLock::new(free_port);
    json!({
        "name": PROBE_WEBHOOK,
        "clientConfig": {"url": format!("https://127.0.0.1:{}/", *UNSERVED_PORT)},
        "rules": [{"apiGroups": [""], "apiVersions": ["v1"], "resources": ["configmaps"], "operations": ["CREATE"]}],
        "objectSelector": {"matchLabels": {PROBE_LABEL: configuration}},
        "failurePolicy": "Fail",
        "sideEffects": "None",
        "timeoutSeconds": 1,
        "admissionReviewVersions": ["v1"],
    })
}
