//! What a check looks at, and what it says.

use std::borrow::Cow;

use crate::policy::core::json::Node;
use crate::policy::core::{secrets, text};
use crate::policy::flink::model::effective::{EffectiveConfig, Entry};
use crate::policy::flink::model::memory::Process;
use crate::policy::flink::model::options::Type;
use crate::policy::flink::model::schema::{FlinkSpec, ProcessSpec, SnapshotSpec};
use crate::policy::flink::{Defaults, Kind, Version};

/// The object that is being written, with what else the operator would look at.
pub struct Written<'a> {
    pub kind: Kind,
    pub namespace: &'a str,
    pub name: &'a str,
    /// For the pod templates, which few checks need.
    pub json: Node<'a>,
    pub stored_status: Node<'a>,
    /// Empty for a snapshot.
    pub spec: Cow<'a, FlinkSpec>,
    /// Empty for the other kinds.
    pub snapshot: SnapshotSpec,
    pub last_reconciled: Option<&'a FlinkSpec>,
    /// A session job's cluster, or a snapshot's target.
    pub other: Other,
}

pub enum Other {
    NotNeeded,
    Cluster(Box<FlinkSpec>),
    Missing,
    Unknown(String),
}

impl Written<'_> {
    pub fn cluster(&self) -> Option<&FlinkSpec> {
        match &self.other {
            Other::Cluster(cluster) => Some(cluster),
            _ => None,
        }
    }

    /// The operator needs a snapshot's target only until it has triggered the snapshot.
    pub fn is_pending_snapshot(&self) -> bool {
        let savepoint = self.snapshot.savepoint.as_ref();
        let state = self.stored_status.get("state").as_str();
        savepoint.is_none_or(|savepoint| savepoint.already_exists != Some(true))
            && state.is_none_or(|state| state == "TRIGGER_PENDING")
    }
}

/// A written object, as one release of the operator with one set of defaults sees it.
pub struct Draft<'a> {
    pub written: &'a Written<'a>,
    pub spec: &'a FlinkSpec,
    pub config: EffectiveConfig<'a>,
    /// The release and the defaults are known, not assumed.
    pub is_proven: bool,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Problem {
    pub field: String,
    pub what: String,
    pub fix: String,
}

pub fn problem(
    field: impl Into<String>,
    what: impl Into<String>,
    fix: impl Into<String>,
) -> Problem {
    Problem {
        field: field.into(),
        what: what.into(),
        fix: fix.into(),
    }
}

/// The path of a key in `flinkConfiguration`.
pub fn key_field(key: &str) -> String {
    format!("spec.flinkConfiguration[{}]", text::shorten(key, 200))
}

pub fn process_field(process: Process, rest: &str) -> String {
    match process {
        Process::JobManager => format!("spec.jobManager.{rest}"),
        Process::TaskManager => format!("spec.taskManager.{rest}"),
    }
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
            cluster => EffectiveConfig::new(&written.spec, cluster, defaults),
        };
        Self {
            written,
            spec: &written.spec,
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

    pub fn flink_version(&self) -> Option<Version> {
        self.written.cluster().unwrap_or(self.spec).flink_version
    }

    /// A problem with a key that is set. It says so if the key is not in this spec.
    pub fn at_key(&self, key: &str, what: impl Into<String>, fix: impl Into<String>) -> Problem {
        let sets_it = |spec: &FlinkSpec| spec.flink_configuration.get(key).is_some();
        let origin = if sets_it(self.spec) {
            ""
        } else if self.written.cluster().is_some_and(sets_it) {
            " (the key comes from the session cluster)"
        } else {
            " (the key comes from the operator's defaults)"
        };
        problem(key_field(key), what.into() + origin, fix)
    }

    pub fn malformed(&self, entry: Entry<'_>, expected: Type) -> Problem {
        let what = format!("Flink cannot read {}", quoted(entry.key, entry.value));
        self.at_key(entry.key, what, format!("use {}", expected.expected()))
    }

    /// The problem with an option, if it is set and is not of this type.
    pub fn unless_typed(&self, names: &[&'a str], expected: Type) -> Option<Problem> {
        let entry = self.config.option(names)?;
        (!expected.accepts(entry.value)).then(|| self.malformed(entry, expected))
    }
}
