//! What weir reads of a FlinkDeployment. It is small enough to keep thousands of.

use std::collections::BTreeMap;

use jiff::Timestamp;

use super::{settings, values};
use crate::policy::core::annotations;
use crate::policy::core::json::{Document, Node};
use crate::policy::flink::scheduler::{Observation, Setup};
use crate::policy::flink::{FINALIZER, Operator, Spec, is_canary, status};

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct FlinkDeployment {
    pub namespace: String,
    pub name: String,
    pub uid: String,
    pub generation: i64,
    pub deleted_at: Option<Timestamp>,
    pub has_finalizer: bool,
    pub canary: bool,
    /// A FlinkBlueGreenDeployment replaces this one's spec wholesale.
    pub blue_green_child: bool,
    /// Only those under `weir.dev/`.
    pub annotations: BTreeMap<String, String>,
    pub observed: Option<Observation>,
    pub spec: Spec,
    pub last_reconciled: RecordedSpec,
    pub last_stable: RecordedSpec,
    /// The operator has found the JobManager ready.
    pub ready: bool,
    pub upgrading: bool,
    pub rolled_back: bool,
    pub job_id: Option<String>,
}

/// A spec that the operator keeps in the status, as JSON in a string.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub enum RecordedSpec {
    #[default]
    Absent,
    Unreadable,
    Known(Box<Spec>),
}

impl RecordedSpec {
    /// An object's last reconciled spec, and its last stable one.
    pub fn both(object: Node<'_>) -> [Self; 2] {
        let [reconciled, stable] = [status::RECONCILED_SPEC, status::STABLE_SPEC]
            .map(|path| object.get("status").at(path));
        let last_reconciled = Self::read(reconciled);
        if stable.raw() == reconciled.raw() {
            [last_reconciled.clone(), last_reconciled]
        } else {
            [last_reconciled, Self::read(stable)]
        }
    }

    fn read(field: Node<'_>) -> Self {
        if field.is_blank() {
            return Self::Absent;
        }
        let text = field.as_str().unwrap_or_default();
        match Document::parse_str(&text) {
            Ok(document) if document.root().get("spec").is_object() => {
                Self::Known(Box::new(Spec::read(document.root().get("spec"))))
            }
            _ => Self::Unreadable,
        }
    }

    pub fn known(&self) -> Option<&Spec> {
        match self {
            Self::Known(spec) => Some(spec),
            Self::Absent | Self::Unreadable => None,
        }
    }
}

impl FlinkDeployment {
    pub fn read(object: Node<'_>) -> Self {
        let status = object.get("status");
        let [last_reconciled, last_stable] = RecordedSpec::both(object);
        let state = status
            .at("reconciliationStatus.state")
            .as_str()
            .unwrap_or_default();
        Self {
            last_stable,
            last_reconciled,
            ready: status
                .get("jobManagerDeploymentStatus")
                .as_str()
                .is_some_and(|state| state == "READY"),
            upgrading: matches!(&*state, "UPGRADING" | "ROLLING_BACK"),
            rolled_back: state == "ROLLED_BACK",
            job_id: status.at("jobStatus.jobId").as_string(),
            ..Self::read_without_status(object)
        }
    }

    /// The recorded specs are the costly part, and most edits are judged without them.
    pub fn read_without_status(object: Node<'_>) -> Self {
        let metadata = object.get("metadata");
        let text = |key| metadata.get(key).as_string().unwrap_or_default();
        let all_annotations = metadata.get("annotations");
        let ours = all_annotations.members_named(|key| key.starts_with("weir.dev/"));
        let annotations: BTreeMap<_, _> = ours
            .into_iter()
            .filter_map(|(key, value)| Some((key.into_owned(), value.as_string()?)))
            .collect();
        Self {
            namespace: text("namespace"),
            name: text("name"),
            uid: text("uid"),
            generation: metadata.get("generation").as_i64().unwrap_or_default(),
            deleted_at: metadata.get("deletionTimestamp").as_time(),
            has_finalizer: metadata
                .get("finalizers")
                .strings()
                .iter()
                .any(|finalizer| finalizer == FINALIZER),
            canary: is_canary(object),
            blue_green_child: is_blue_green_child(object),
            observed: annotations
                .get(annotations::OBSERVED_SCHEDULER)
                .and_then(|value| Observation::parse(value)),
            annotations,
            spec: Spec::read(object.get("spec")),
            ..Self::default()
        }
    }

    #[cfg(test)]
    pub fn from_value(object: &serde_json::Value) -> Self {
        Document::parse_str(&object.to_string())
            .map(|document| Self::read(document.root()))
            .unwrap_or_default()
    }

    pub fn annotation(&self, key: &str) -> Option<&str> {
        self.annotations.get(key).map(String::as_str)
    }

    /// The operator goes by what it last reconciled, since a cluster cannot change its kind.
    pub fn is_session_cluster(&self) -> bool {
        !self.last_reconciled.known().unwrap_or(&self.spec).has_job
    }

    /// Whether the operator will look for jobs before it lets this deployment go.
    pub fn waits_for_jobs(&self) -> bool {
        self.has_finalizer && !self.canary && self.is_session_cluster()
    }

    /// The spec that the JobManager runs under.
    pub fn deployed_spec(&self) -> Option<&Spec> {
        if self.rolled_back {
            self.last_stable.known()
        } else {
            self.last_reconciled.known()
        }
    }

    pub fn uses_tls(&self, operator: &Operator) -> bool {
        let spec = self.deployed_spec().unwrap_or(&self.spec);
        let enabled = [settings::REST_TLS, settings::TLS]
            .into_iter()
            .find_map(|key| spec.setting(key, &self.namespace, operator));
        enabled.and_then(values::boolean).unwrap_or(false)
    }

    /// One of this deployment's specs, over the operator's defaults.
    pub fn setup<'a>(&'a self, spec: &'a Spec, operator: &'a Operator) -> Setup<'a> {
        Setup {
            spec,
            namespace: &self.namespace,
            operator,
        }
    }
}

pub fn is_blue_green_child(object: Node<'_>) -> bool {
    let owners = object.at("metadata.ownerReferences").items();
    let mut kinds = owners
        .iter()
        .filter_map(|owner| owner.root().get("kind").as_str());
    kinds.any(|kind| kind == "FlinkBlueGreenDeployment")
}

impl Observation {
    /// The answer of this deployment's JobManager. `None` during an upgrade, when it may still run the previous spec.
    pub fn new(scheduler: &str, deployment: &FlinkDeployment, operator: &Operator) -> Option<Self> {
        let spec = deployment.deployed_spec().unwrap_or(&deployment.spec);
        let basis = deployment.setup(spec, operator).basis();
        Self::parse(&format!("{scheduler};{basis}")).filter(|_| !deployment.upgrading)
    }
}
