//! What a check looks at, and what it says.

use std::sync::Arc;

use serde::Deserialize;
use serde::de::IgnoredAny;

use crate::policy::core::diagnostic::{Diagnostic, Severity};
use crate::policy::core::facts::Lookup;
use crate::policy::core::json::Node;
use crate::policy::core::kind::Kind;
use crate::policy::core::rule_id::RuleId;
use crate::policy::core::{secrets, text};
use crate::policy::flink::model::configuration;
use crate::policy::flink::model::effective::{EffectiveConfig, Entry};
use crate::policy::flink::model::main_container::Pod;
use crate::policy::flink::model::memory::Process;
use crate::policy::flink::model::options::Type;
use crate::policy::flink::model::spec::{ProcessSpec, read_leniently};
use crate::policy::flink::model::write::Write;
use crate::policy::flink::{Defaults, Resource, Spec, Version, kinds};

/// The object that is being written, with what else the operator would look at.
pub struct Written<'a> {
    pub kind: &'static Kind,
    pub write: &'a Write,
    pub namespace: &'a str,
    pub name: &'a str,
    pub labels: Node<'a>,
    /// The spec, for the parts that few checks need.
    pub json: Node<'a>,
    pub spec: &'a Spec,
    /// Empty for the other kinds.
    pub snapshot: SnapshotSpec,
    snapshot_state: Node<'a>,
    pub last_reconciled: Option<&'a Spec>,
    /// A session job's cluster, or a pending snapshot's target.
    pub other: Option<Lookup<Arc<Resource>>>,
}

#[derive(Default, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct SnapshotSpec {
    pub job_reference: Option<JobReference>,
    pub savepoint: Option<SavepointSpec>,
    pub checkpoint: Option<IgnoredAny>,
}

#[derive(Deserialize)]
pub struct JobReference {
    pub kind: Option<String>,
    pub name: Option<String>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct SavepointSpec {
    pub already_exists: Option<bool>,
}

impl<'a> Written<'a> {
    pub fn new(kind: &'static Kind, write: &'a Write, sent: Node<'a>, stored: Node<'a>) -> Self {
        let json = sent.get("spec");
        Self {
            kind,
            write,
            namespace: &write.sent.namespace,
            name: &write.sent.name,
            labels: sent.at("metadata.labels"),
            json,
            spec: &write.sent.spec,
            snapshot: read_leniently(json.0, "spec").0,
            snapshot_state: stored.at("status.state"),
            last_reconciled: write.stored.last_reconciled.known(),
            other: None,
        }
    }

    /// The kind and the name of `other`.
    pub fn referent(&self) -> Option<(&'static Kind, &str)> {
        let (kind, name) = match self.kind {
            kinds::SESSION_JOB => (kinds::DEPLOYMENT, self.spec.deployment_name.as_deref()?),
            _ => {
                let target = self
                    .snapshot
                    .job_reference
                    .as_ref()
                    .filter(|_| self.is_pending_snapshot())?;
                let mut kinds = [kinds::DEPLOYMENT, kinds::SESSION_JOB].into_iter();
                (
                    kinds.find(|kind| target.kind.as_deref() == Some(kind.name))?,
                    target.name.as_deref()?,
                )
            }
        };
        text::is_dns_name(name).then_some((kind, name))
    }

    pub fn cluster(&self) -> Option<&Spec> {
        match &self.other {
            Some(Lookup::Found(cluster)) if self.kind == kinds::SESSION_JOB => Some(&cluster.spec),
            _ => None,
        }
    }

    /// The operator leaves most of a session job alone until its cluster exists.
    pub fn has_cluster(&self) -> bool {
        self.kind == kinds::DEPLOYMENT || self.cluster().is_some()
    }

    pub fn is_for_emr(&self) -> bool {
        super::is_for_emr(self.json)
    }

    /// The operator needs a snapshot's target only until it has triggered the snapshot.
    pub fn is_pending_snapshot(&self) -> bool {
        let savepoint = self.snapshot.savepoint.as_ref();
        let state = self.snapshot_state.as_str();
        savepoint.is_none_or(|savepoint| savepoint.already_exists != Some(true))
            && state.is_none_or(|state| state == "TRIGGER_PENDING")
    }
}

/// A written object, as one release of the operator with one set of defaults sees it.
pub struct Draft<'a> {
    pub written: &'a Written<'a>,
    pub spec: &'a Spec,
    pub config: EffectiveConfig<'a>,
    /// The release and the defaults are known, not assumed.
    pub is_proven: bool,
}

/// A warning, until `proof` makes it an error.
pub fn problem(
    field: impl Into<String>,
    what: impl Into<String>,
    fix: impl Into<String>,
) -> Diagnostic {
    Diagnostic::new(RuleId::InvalidSpec.name(), Severity::Warning, what)
        .at(field)
        .fix(fix.into())
}

/// The path of a key in `flinkConfiguration`.
pub fn key_field(key: &str) -> String {
    format!("spec.flinkConfiguration[{}]", text::shorten(key, 200))
}

pub fn process_field(process: Process, rest: &str) -> String {
    format!("spec.{}.{rest}", process.field())
}

/// The value in quotes if it is harmless to show, and else words that stand for it.
pub fn quoted(key: &str, value: &str) -> String {
    match secrets::shown(key, value) {
        secrets::HIDDEN => "this value".to_owned(),
        shown => format!("\"{}\"", text::shorten(shown, 60)),
    }
}

impl<'a> Draft<'a> {
    pub fn new(written: &'a Written<'a>, defaults: Defaults<'a>, is_proven: bool) -> Self {
        let config = match written.cluster() {
            // That release validates a session job by its cluster's keys alone.
            Some(cluster) if defaults.release <= Version(1, 7) => {
                EffectiveConfig::new(cluster, None, defaults)
            }
            cluster => EffectiveConfig::new(written.spec, cluster, defaults),
        };
        Self {
            written,
            spec: written.spec,
            config,
            is_proven,
        }
    }

    pub fn process(&self, process: Process) -> &'a ProcessSpec {
        match process {
            Process::JobManager => &self.spec.job_manager,
            Process::TaskManager => &self.spec.task_manager,
        }
    }

    pub fn pod(&self, process: Process) -> Pod<'a> {
        Pod::of(self.written.json, process, |key| self.config.get(key))
    }

    /// Missing unless this release takes it in place of `resource`.
    pub fn resources(&self, process: Process) -> Node<'a> {
        let resources = self.written.json.get(process.field()).get("resources");
        let has = |side| !resources.get(side).members().is_empty();
        let counts = self.config.release() >= Version(1, 16) && (has("requests") || has("limits"));
        if counts { resources } else { Node::MISSING }
    }

    /// The field from which the operator takes `cpu` or `memory`.
    pub fn amount_field(&self, process: Process, name: &str) -> String {
        let resources = self.resources(process);
        let has = |side| resources.get(side).get(name).is_set();
        let parent = match (resources.is_set(), has("limits") && !has("requests")) {
            (false, _) => "resource",
            (_, false) => "resources.requests",
            (_, true) => "resources.limits",
        };
        process_field(process, &format!("{parent}.{name}"))
    }

    /// That field and its value, if it is set.
    pub fn amount(&self, process: Process, name: &str) -> Option<(String, String)> {
        let field = self.amount_field(process, name);
        let value = self.written.json.at(&field["spec.".len()..]);
        value.is_set().then(|| (field, configuration::text(value)))
    }

    pub fn flink_version(&self) -> Option<Version> {
        self.written.cluster().unwrap_or(self.spec).flink_version
    }

    /// A problem with a key that is set. It says so if the key is not in this spec.
    pub fn at_key(&self, key: &str, what: impl Into<String>, fix: impl Into<String>) -> Diagnostic {
        let sets_it = |spec: &Spec| spec.flink_configuration.get(key).is_some();
        let origin = if sets_it(self.spec) {
            ""
        } else if self.written.cluster().is_some_and(sets_it) {
            " (the key comes from the session cluster)"
        } else {
            " (the key comes from the operator's defaults)"
        };
        problem(key_field(key), what.into() + origin, fix)
    }

    pub fn malformed(&self, entry: Entry<'_>, expected: Type) -> Diagnostic {
        let what = format!("Flink cannot read {}", quoted(entry.key, entry.value));
        self.at_key(entry.key, what, format!("use {}", expected.expected()))
    }

    /// The problem with an option, if it is set and is not of this type.
    pub fn unless_typed(&self, names: &[&'a str], expected: Type) -> Option<Diagnostic> {
        let entry = self.config.option(names)?;
        (!expected.accepts(entry.value)).then(|| self.malformed(entry, expected))
    }
}
