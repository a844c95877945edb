//! A resource, and the statuses that its operator writes one after the other.

use serde_json::Value;
use weir_lab::{Api, Reply, object};

/// The account that a chart gives the operator.
const APACHE_OPERATOR: &str = "system:serviceaccount:spark:spark-operator";
const KUBEFLOW_OPERATOR: &str = "system:serviceaccount:spark:spark-operator-controller";

#[derive(Clone)]
pub struct Lifecycle {
    resource: Value,
    pub statuses: Vec<Value>,
}

impl Lifecycle {
    pub fn new(api_version: &str, kind: &str, name: &str, spec: Value) -> Self {
        let mut resource = object(api_version, kind, "", name);
        resource["spec"] = spec;
        Self {
            resource,
            statuses: Vec::new(),
        }
    }

    pub fn name(&self) -> &str {
        weir_lab::text(&self.resource, "/metadata/name")
    }

    pub fn named(mut self, name: &str) -> Self {
        self.resource["metadata"]["name"] = name.into();
        self
    }

    pub fn operator(&self) -> &'static str {
        if self.resource["apiVersion"] == super::apache::API {
            APACHE_OPERATOR
        } else {
            KUBEFLOW_OPERATOR
        }
    }

    /// A new object whose first status is the one at `step`, as after a restore from a backup.
    pub fn restored_at(mut self, step: usize) -> Self {
        self.statuses.drain(..step);
        let name = format!("{}-restored-{step}", self.name());
        self.named(&name)
    }

    /// Ends with the status at `step`.
    pub fn until(mut self, step: usize) -> Self {
        self.statuses.truncate(step + 1);
        self
    }

    /// Creates the resource and writes every status as the operator. Returns the stored object.
    ///
    /// A warning fails the test as a refusal does.
    pub fn replay(&self, api: &Api, namespace: &str) -> Value {
        let mut resource = self.resource.clone();
        resource["metadata"]["namespace"] = namespace.into();
        let mut stored = api.create(&resource).ok();
        let operator = api.as_user(self.operator()).manager("spark-operator");
        for (step, status) in self.statuses.iter().enumerate() {
            let reply = put_status(&operator, &stored, status);
            assert!(
                reply.is_ok() && reply.warnings.is_empty(),
                "{} at step {step}: {reply}",
                self.name()
            );
            stored = reply.ok();
            assert_eq!(&stored["status"], status, "the CRD keeps every field");
        }
        stored
    }
}

/// Writes `status` with the version of `stored`.
pub fn put_status(api: &Api, stored: &Value, status: &Value) -> Reply {
    let mut sent = stored.clone();
    sent["status"] = status.clone();
    api.status().put(&sent)
}
