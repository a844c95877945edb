//! One scenario's control plane, and what the scenarios of both Spark operators do on it.

use std::collections::HashSet;
use std::io::Write;

use serde_json::{Value, json};
use weir_lab::*;

use crate::operator::trace;

const ENOUGH_WRITES: usize = 300;
/// In a trace. A longer message is a stack trace, or the output of `spark-submit`.
const LONGEST_MESSAGE: usize = 64;

pub struct SparkStage {
    pub api: Api,
    plane: ControlPlane,
    namespace: String,
    api_version: String,
    release: SparkRelease,
}

impl SparkStage {
    pub fn new(release: SparkRelease) -> Self {
        let plane = ControlPlane::builder()
            .crds(&[])
            .audit_level("RequestResponse")
            .start();
        let api = plane.admin();
        Self {
            api_version: release.install_crds(&api),
            namespace: plane.namespace("jobs"),
            api,
            plane,
            release,
        }
    }

    pub fn operator(&self, options: &[&str]) -> SparkOperator {
        SparkOperator::start(&self.plane, &self.release, &self.namespace, options)
    }

    /// A weir that the API server calls.
    pub fn weir(&self, config: &str) -> Weir {
        let weir = Weir::at(env!("CARGO_BIN_EXE_weir")).cluster(&self.plane);
        let weir = weir.config(config).start();
        weir.register(&self.plane, &self.namespace);
        weir
    }

    /// Prints a measurement, also where the test harness captures the output.
    pub fn report(&self, finding: &str) {
        let line = format!("{}: {finding}\n", self.release.name());
        std::io::stderr().write_all(line.as_bytes()).unwrap();
    }

    /// Names one of the operator's resources.
    pub fn resource(&self, kind: &str, name: &str) -> Value {
        object(&self.api_version, kind, &self.namespace, name)
    }

    #[track_caller]
    pub fn create(&self, kind: &str, name: &str, spec: Value) -> Value {
        let mut resource = self.resource(kind, name);
        resource["spec"] = spec;
        self.api.create(&resource).ok()
    }

    /// Merges `spec` into the resource's.
    #[track_caller]
    pub fn edit(&self, resource: &Value, spec: Value) {
        self.api.merge_patch(resource, &json!({"spec": spec})).ok();
    }

    /// Waits until the resource's status satisfies `holds`, and returns that status.
    #[track_caller]
    pub fn wait(&self, resource: &Value, what: &str, holds: impl Fn(&Value) -> bool) -> Value {
        let status = || Some(self.api.find(resource)?["status"].take());
        let Some(status) = within(PATIENCE, || status().filter(&holds)) else {
            let name = &resource["metadata"]["name"];
            panic!("gave up waiting until {name} {what}: {}", json!(status()));
        };
        status
    }

    #[track_caller]
    pub fn pod(&self, name: &str) -> Value {
        let pod = object("v1", "Pod", &self.namespace, name);
        self.api.get(&pod).ok()
    }

    #[track_caller]
    pub fn wait_until_gone(&self, object: &Value) {
        let name = &object["metadata"]["name"];
        eventually(&format!("{name} is gone"), || {
            self.api.find(object).is_none()
        });
    }

    /// The API server's audit events for writes to the operator's resources.
    fn writes(&self) -> Vec<Value> {
        let (group, _) = self.api_version.split_once('/').unwrap();
        let mut events = self.plane.audit_log();
        events.retain(|event| {
            event["objectRef"]["apiGroup"] == group
                && matches!(text(event, "/verb"), "create" | "update" | "patch")
        });
        events
    }

    /// The audit events for the operator's status writes that got this answer.
    pub fn status_writes(&self, code: u16) -> Vec<Value> {
        let mut events = self.writes();
        events.retain(|event| is_status_write(event, code));
        events
    }

    /// Ends a scenario of whole lives, and records its trace.
    pub fn assert_no_alarm(&self, weir: &Weir) {
        let accepted = self.status_writes(200);
        // A write that changes nothing leaves the version as it is.
        let versions = accepted
            .iter()
            .map(|event| text(event, "/responseObject/metadata/resourceVersion"));
        let distinct = versions.collect::<HashSet<_>>().len();
        self.report(&format!(
            "{} status writes, {distinct} distinct, {} conflicts",
            accepted.len(),
            self.status_writes(409).len()
        ));
        trace::save(&self.release.name(), || {
            let mut writes = self.writes();
            writes.iter_mut().for_each(shorten);
            trace::lines(writes, |event| is_status_write(event, 200))
        });

        let records = records_of_stale_status(weir);
        assert!(records.len() >= accepted.len(), "weir missed some writes");
        assert_all_allowed(&records);
        assert!(distinct >= ENOUGH_WRITES);
    }
}

/// Stops weir, so that its audit log is whole.
pub fn records_of_stale_status(weir: &Weir) -> Vec<Value> {
    weir.terminate();
    let mut records = weir.audit_records();
    records.retain(|record| record["user"] == SPARK_OPERATOR && record["rule"] == "stale-status");
    records
}

#[track_caller]
pub fn assert_all_allowed(records: &[Value]) {
    let alarms = Vec::from_iter(records.iter().filter(|one| one["verdict"] != "allowed"));
    assert!(alarms.is_empty(), "{}", json!(alarms));
}

fn is_status_write(event: &Value, code: u16) -> bool {
    event["user"]["username"] == SPARK_OPERATOR
        && event["objectRef"]["subresource"] == "status"
        && event["responseStatus"]["code"] == code
}

/// Leaves out the bulk that no invariant reads.
fn shorten(value: &mut Value) {
    let Some(fields) = value.as_object_mut() else {
        return;
    };
    fields.remove("managedFields");
    fields.remove("lastObservedDriverStatus");
    for (key, field) in fields {
        match (key.as_str(), field) {
            ("message" | "errorMessage", Value::String(message)) => {
                *message = message.chars().take(LONGEST_MESSAGE).collect();
            }
            (_, field) => shorten(field),
        }
    }
}

/// A name for a resource, and what happens to it.
pub type Life = (&'static str, fn(&SparkStage, &str));

pub fn live_together(stage: &SparkStage, round: usize, lives: &[Life]) {
    std::thread::scope(|scope| {
        for (name, life) in lives {
            scope.spawn(move || life(stage, &format!("{name}-{round}")));
        }
    });
}
