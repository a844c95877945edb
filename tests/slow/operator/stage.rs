//! One scenario's control plane, operator and kubelet, and the resources that it plays with.

use std::io::Write;

use serde_json::{Value, json};
use weir_lab::*;

/// A control plane that is ready for the chosen release of the operator.
pub struct Stage {
    pub plane: ControlPlane,
    pub api: Api,
    pub namespace: String,
    pub release: OperatorRelease,
    jar_server: FakeServer,
}

impl Stage {
    pub fn new() -> Self {
        let release = OperatorRelease::chosen();
        let jar = std::fs::read(job_jar(release.flink().0)).unwrap();
        let head = format!(
            "HTTP/1.1 200 OK\r\nConnection: close\r\nContent-Length: {}\r\n\r\n",
            jar.len()
        );
        let plane = ControlPlane::builder()
            .for_operator(&release)
            .audit_level("RequestResponse")
            .start();
        let (api, namespace) = (plane.admin(), plane.namespace("jobs"));
        api.ensure(&object("v1", "ServiceAccount", &namespace, "flink"));
        let jar_server = FakeServer::always(Answer::Raw([head.into_bytes(), jar].concat()));
        Self {
            plane,
            api,
            namespace,
            release,
            jar_server,
        }
    }

    /// `settings` are keys under `kubernetes.operator.`
    pub fn operator(&self, settings: &[(&str, &str)]) -> Operator {
        Operator::start(&self.plane, &self.release, &self.namespace, settings)
    }

    pub fn kubelet(&self) -> Kubelet {
        Kubelet::start(&self.plane, &self.namespace)
    }

    /// Prints a measurement, also where the test harness captures the output.
    pub fn report(&self, finding: &str) {
        let line = format!("operator {}: {finding}\n", self.release.version());
        std::io::stderr().write_all(line.as_bytes()).unwrap();
    }

    pub fn session_cluster(&self, name: &str) -> Value {
        let (flink, flink_version) = self.release.flink();
        let mut cluster = fixtures::session_cluster(&self.namespace, name);
        cluster["spec"]["image"] = format!("flink:{flink}").into();
        cluster["spec"]["flinkVersion"] = flink_version.into();
        cluster["spec"]["flinkConfiguration"] = json!({
            "rest.port": free_port().to_string(),
            "jobmanager.rpc.port": free_port().to_string(),
            "taskmanager.numberOfTaskSlots": "8",
            "resourcemanager.taskmanager-timeout": "3600000",
            "web.refresh-interval": "500",
        });
        cluster
    }

    /// A session cluster whose TaskManagers are never scheduled. Its jobs wait, which is enough
    /// to block a delete.
    pub fn idle_cluster(&self, name: &str) -> Value {
        let mut cluster = self.session_cluster(name);
        cluster["spec"]["flinkConfiguration"]["kubernetes.taskmanager.node-selector"] =
            "pool:none".into();
        cluster
    }

    pub fn application(&self, name: &str) -> Value {
        let mut application = self.session_cluster(name);
        let jar = format!("local://{}", job_jar(self.release.flink().0).display());
        application["spec"]["job"] =
            json!({"jarURI": jar, "parallelism": 1, "upgradeMode": "stateless"});
        application
    }

    pub fn session_job(&self, name: &str, cluster: &Value) -> Value {
        let mut job = fixtures::session_job(&self.namespace, name, text(cluster, "/metadata/name"));
        job["spec"]["job"]["jarURI"] = format!("{}/job.jar", self.jar_server.url()).into();
        job["spec"]["job"]["args"] = json!([name]);
        job
    }

    /// The REST API of a FlinkDeployment's JobManager.
    pub fn flink(&self, deployment: &Value) -> FlinkRest {
        let url = format!(
            "http://127.0.0.1:{}",
            text(deployment, "/spec/flinkConfiguration/rest.port")
        );
        FlinkRest::new(Http::new(&url), self.release.flink().0)
    }

    /// Creates the resource, and waits until it is stable.
    #[track_caller]
    pub fn deploy(&self, resource: &Value) -> Value {
        self.api.create(resource).ok();
        self.reaches(resource, "STABLE")
    }

    /// Merges `spec` into the resource's.
    #[track_caller]
    pub fn edit(&self, resource: &Value, spec: Value) {
        self.api.merge_patch(resource, &json!({"spec": spec})).ok();
    }

    /// Makes a change that the operator records and does not act on.
    #[track_caller]
    pub fn mark(&self, resource: &Value, mark: &str) {
        self.edit(
            resource,
            json!({"flinkConfiguration": {"kubernetes.operator.lab-mark": mark}}),
        );
    }

    /// The same, and waits until it has: by then it has dealt with every earlier change too.
    #[track_caller]
    pub fn touch(&self, resource: &Value, mark: &str) -> Value {
        self.mark(resource, mark);
        self.wait(
            resource,
            &format!("has recorded the mark {mark}"),
            is_observed,
        )
    }

    /// Waits until the operator has taken the resource's present spec to this lifecycle state.
    #[track_caller]
    pub fn reaches(&self, resource: &Value, state: &str) -> Value {
        self.wait(resource, &format!("is {state}"), |stored| {
            let status = &stored["status"];
            let runs = stored["spec"]["job"].is_null() || status["jobStatus"]["state"] == "RUNNING";
            let is_ready = stored["kind"] == "FlinkSessionJob"
                || status["jobManagerDeploymentStatus"] == "READY";
            is_observed(stored)
                && status["lifecycleState"] == state
                && (state != "STABLE" || runs && is_ready)
        })
    }

    /// Waits until the stored resource satisfies `holds`, and returns it.
    #[track_caller]
    pub fn wait(&self, resource: &Value, what: &str, holds: impl Fn(&Value) -> bool) -> Value {
        let Some(stored) = within(PATIENCE, || self.api.find(resource).filter(&holds)) else {
            let status = self
                .api
                .find(resource)
                .map(|stored| stored["status"].to_string());
            panic!(
                "gave up waiting until {} {what}: {status:?}",
                resource["metadata"]["name"]
            );
        };
        stored
    }

    /// Deletes the resource, and waits until the operator has let it go.
    #[track_caller]
    pub fn remove(&self, resource: &Value) {
        self.api.delete(resource).ok();
        self.wait_until_gone(resource);
    }

    #[track_caller]
    pub fn wait_until_gone(&self, resource: &Value) {
        let name = &resource["metadata"]["name"];
        eventually(&format!("{name} is gone"), || {
            self.api.find(resource).is_none()
        });
    }

    /// Waits for the operator's answer to a delete: why it holds the cluster, or `None` once that
    /// is gone.
    #[track_caller]
    pub fn why_held(&self, cluster: &Value) -> Option<String> {
        eventually_some("the operator has dealt with the delete", || {
            if self.api.find(cluster).is_none() {
                return Some(None);
            }
            let events = self.api.events(cluster, "CleanupFailed");
            events
                .last()
                .map(|event| Some(text(event, "/message").to_owned()))
        })
    }

    /// The API server's audit events for writes to Flink resources in this namespace, in order.
    pub fn writes(&self) -> Vec<Value> {
        let mut events = self.plane.audit_log();
        events.retain(|event| {
            event["objectRef"]["apiGroup"] == "flink.apache.org"
                && matches!(
                    text(event, "/objectRef/resource"),
                    "flinkdeployments" | "flinksessionjobs"
                )
                && matches!(text(event, "/verb"), "create" | "update" | "patch")
        });
        events
    }
}

/// Whether the status is about the present generation.
pub fn is_observed(resource: &Value) -> bool {
    let generation = &resource["metadata"]["generation"];
    // Before 1.8 it is only inside lastReconciledSpec.
    resource["status"]["observedGeneration"] == *generation
        || reconciled(resource)["resource_metadata"]["metadata"]["generation"] == *generation
}

/// `lastReconciledSpec`, parsed.
pub fn reconciled(resource: &Value) -> Value {
    serde_json::from_str(text(
        resource,
        "/status/reconciliationStatus/lastReconciledSpec",
    ))
    .unwrap_or_default()
}

/// Whether an audit event is a status write that the API server accepted from the operator.
pub fn is_operator_status_write(event: &Value) -> bool {
    event["user"]["username"] == fixtures::FLINK_OPERATOR
        && event["objectRef"]["subresource"] == "status"
        && event["responseStatus"]["code"] == 200
}
