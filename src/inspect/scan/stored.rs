//! What a scan keeps of one Flink or Spark resource.

use std::collections::HashMap;

use super::report::Subject;
use crate::policy::core::diagnostic::Diagnostic;
use crate::policy::core::json::{Document, Node};
use crate::policy::engine::config::Config;
use crate::policy::findings::kind::WorkloadKind;
use crate::policy::findings::pod::Pod;
use crate::policy::findings::progress::{Phase, Progress};
use crate::policy::findings::{Finding, stored_spec};
use crate::policy::flink::FlinkDeployment;
use crate::policy::flink::checks as invalid_spec;

/// A namespace and a name.
pub type Key = (String, String);

pub struct Stored {
    pub kind: WorkloadKind,
    pub subject: Subject,
    pub progress: Progress,
    /// `None` if they could not be listed.
    pub pods: Option<Vec<Pod>>,
    pub deployment: Option<Box<FlinkDeployment>>,
    /// A FlinkDeployment with only its spec, as JSON, for the session jobs that name it.
    pub as_cluster: String,
    /// The FlinkDeployment that a session job names.
    pub cluster: Option<Key>,
    /// Each with whether the operator will reject it.
    pub spec_problems: Vec<Diagnostic>,
    pub findings: Vec<Finding>,
}

impl Stored {
    pub fn read(
        kind: WorkloadKind,
        object: Node<'_>,
        clusters: Option<&HashMap<Key, String>>,
        config: &Config,
    ) -> Self {
        let (subject, progress) = (
            Subject::of(object, kind.name()),
            Progress::read(kind, object),
        );
        let is_deployment = kind == WorkloadKind::FlinkDeployment;
        let cluster = object.at("spec.deploymentName").as_string();
        let cluster = cluster
            .filter(|_| kind == WorkloadKind::FlinkSessionJob)
            .map(|name| (subject.namespace.clone(), name));
        let (mut spec_problems, mut findings) = (Vec::new(), Vec::new());
        if (is_deployment || kind == WorkloadKind::FlinkSessionJob) && progress.deletion.is_none() {
            let json = cluster.as_ref().and_then(|key| clusters?.get(key));
            let document = json.and_then(|json| Document::parse_str(json).ok());
            let cluster = document.as_ref().map(Document::root);
            spec_problems = invalid_spec::stored_problems(
                crate::policy::engine::catalog::kind_of(kind.group(), &kind.plural())
                    .expect("a known kind"),
                object,
                cluster,
                &config.flink_operator,
            );
            if progress.phase != Phase::Idle {
                findings.extend(stored_spec::state_loss(object, cluster, config));
            }
        }
        Self {
            kind,
            subject,
            progress,
            pods: None,
            deployment: is_deployment.then(|| FlinkDeployment::read(object).into()),
            as_cluster: match is_deployment {
                true => format!("{{\"spec\":{}}}", object.get("spec").raw()),
                false => String::new(),
            },
            cluster,
            spec_problems,
            findings,
        }
    }

    pub fn key(&self) -> Key {
        (self.subject.namespace.clone(), self.subject.name.clone())
    }
}
