//! The specs that one write involves. Several rules read them, and each is parsed once.

use std::sync::{Arc, OnceLock};

use super::schema::{FlinkSpec, JobState, UnreadableSpec};
use crate::policy::core::json::{Document, Node};
use crate::policy::flink::status::RECONCILED_SPEC;

/// A spec, both typed and as it was written.
pub struct ParsedSpec<'a> {
    pub typed: FlinkSpec,
    source: Source<'a>,
}

enum Source<'a> {
    Field(Node<'a>),
    /// What the operator keeps in a status: the spec, and `resource_metadata` beside it.
    Record(Document<'a>),
}

impl<'a> ParsedSpec<'a> {
    pub fn read(spec: Node<'a>) -> Result<Self, UnreadableSpec> {
        Ok(Self {
            typed: FlinkSpec::read(spec)?,
            source: Source::Field(spec),
        })
    }

    /// Takes `lastReconciledSpec` or `lastStableSpec`. `None` if it is absent or unreadable.
    pub fn recorded(field: Node<'_>) -> Option<Self> {
        let record = Document::parse_string(field.as_embedded_json()?.into_owned()).ok()?;
        let spec = Some(record.root().get("spec")).filter(|spec| spec.is_object())?;
        Some(Self {
            typed: FlinkSpec::read(spec).ok()?,
            source: Source::Record(record),
        })
    }

    pub fn json(&self) -> Node<'_> {
        match &self.source {
            Source::Field(spec) => *spec,
            Source::Record(record) => record.root().get("spec"),
        }
    }

    pub fn is_first_deployment(&self) -> bool {
        matches!(&self.source, Source::Record(record) if record.root().at("resource_metadata.firstDeployment").is_true())
    }

    pub fn is_suspended(&self) -> bool {
        let job = self.typed.job.as_ref();
        job.is_some_and(|job| job.state == JobState::Suspended)
    }
}

/// One write to a Flink resource. Either object may be missing.
pub struct WriteSpecs<'a> {
    pub stored: Node<'a>,
    pub sent: Node<'a>,
    written: OnceLock<Result<ParsedSpec<'a>, UnreadableSpec>>,
    reconciled: OnceLock<Option<Arc<ParsedSpec<'a>>>>,
}

impl<'a> WriteSpecs<'a> {
    pub fn new(stored: Node<'a>, sent: Node<'a>) -> Self {
        Self {
            stored,
            sent,
            written: OnceLock::new(),
            reconciled: OnceLock::new(),
        }
    }

    /// For a stored object that nobody is writing to.
    pub fn at_rest(object: Node<'a>) -> Self {
        Self::new(object, object)
    }

    pub fn written(&self) -> Result<&ParsedSpec<'a>, &UnreadableSpec> {
        self.written
            .get_or_init(|| ParsedSpec::read(self.sent.get("spec")))
            .as_ref()
    }

    /// What the operator last deployed. `None` if that is absent or unreadable.
    pub fn reconciled(&self) -> Option<&Arc<ParsedSpec<'a>>> {
        let read = || ParsedSpec::recorded(self.stored.get("status").at(RECONCILED_SPEC));
        self.reconciled
            .get_or_init(|| read().map(Arc::new))
            .as_ref()
    }
}
