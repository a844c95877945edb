//! What becomes of `jobmanager.scheduler` in one write.
//!
//! Adding or removing that key restarts the job. So the key changes only in a write that restarts the job
//! anyway, or to make the spec equal a deployed one again.

use std::ops::Deref;

use crate::policy::operators::flink::scheduler::{ADAPTIVE, Evidence, Source};
use crate::policy::operators::flink::{FlinkDeployment, Operator, RecordedSpec, Spec};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Plan {
    /// The key is the user's, or there is none.
    Leave,
    /// The key is weir's, and is put back if the write dropped it.
    Keep,
    Pin(Grounds),
    /// With the reason.
    Remove(&'static str),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Grounds {
    Spec(Source),
    JobManager,
}

/// One side of a write.
pub struct Side {
    pub deployment: FlinkDeployment,
    /// The spec has weir's key, and nobody has since written it as their own.
    pub key_is_weirs: bool,
}

pub struct Write<'a> {
    pub new: &'a Side,
    /// `None` on CREATE.
    pub old: Option<&'a Side>,
    /// The specs in the stored status. They cost the most to read, and few writes turn on them.
    pub recorded: &'a dyn Deref<Target = [RecordedSpec; 2]>,
    pub operator: &'a Operator,
}

impl Write<'_> {
    pub fn plan(&self) -> Plan {
        let spec = self.spec();
        if spec.nested_scheduler.is_some() {
            // The operator lets the flat key win. Both are stored only if weir was away when the nested one came.
            let is_new = self
                .old
                .is_none_or(|old| old.deployment.spec.nested_scheduler != spec.nested_scheduler);
            return match self.new.key_is_weirs {
                true if is_new || self.restarts_anyway() => {
                    Plan::Remove("the spec has a value of its own")
                }
                true => Plan::Keep,
                false => Plan::Leave,
            };
        }
        if spec.flat_scheduler.is_some() && !self.new.key_is_weirs {
            return Plan::Leave;
        }
        match self.old {
            Some(old) if old.key_is_weirs => self
                .reason_to_remove(&old.deployment)
                .map_or(Plan::Keep, Plan::Remove),
            _ if self.new.key_is_weirs => Plan::Keep,
            // A Blue/Green parent would take the key out again, and standalone mode has no use for it.
            _ if self.new.deployment.blue_green_child || spec.standalone => Plan::Leave,
            Some(old) if self.returns_to_pinned_spec(&old.deployment) => Plan::Keep,
            _ => self
                .grounds()
                .filter(|_| self.restarts_anyway())
                .map_or(Plan::Leave, Plan::Pin),
        }
    }

    fn spec(&self) -> &Spec {
        &self.new.deployment.spec
    }

    fn evidence_in(&self, spec: &Spec) -> Evidence {
        self.new
            .deployment
            .setup(spec, self.operator)
            .evidence_besides_key()
    }

    /// Why the job is adaptive without the operator knowing.
    fn grounds(&self) -> Option<Grounds> {
        let evidence = self.evidence_in(self.spec());
        if evidence.source == Source::ReactiveMode
            || self
                .new
                .deployment
                .setup(self.spec(), self.operator)
                .operator_sees_adaptive()
        {
            return None;
        }
        // The stored answer, so that a write cannot bring its own evidence.
        let observed = self
            .old
            .and_then(|old| old.deployment.observed.as_ref()?.scheduler_under(evidence));
        match (observed, evidence.adaptive) {
            (Some(ADAPTIVE) | None, Some(true)) => Some(Grounds::Spec(evidence.source)),
            (Some(ADAPTIVE), _) => Some(Grounds::JobManager),
            _ => None,
        }
    }

    /// The operator compares with what it deployed, not with the spec before, so all three must differ.
    fn restarts_anyway(&self) -> bool {
        let Some(Side {
            deployment: old, ..
        }) = self.old
        else {
            return true;
        };
        let differs_from = |earlier: &Spec| {
            self.spec()
                .plain_fields
                .restart_after(&earlier.plain_fields)
        };
        let differs_from_recorded = |recorded: &RecordedSpec| match recorded {
            RecordedSpec::Absent => true,
            RecordedSpec::Unreadable => false,
            RecordedSpec::Known(spec) => differs_from(spec),
        };
        differs_from(&old.spec) && self.recorded.iter().all(differs_from_recorded)
    }

    /// A spec that the operator has deployed, and that the new one may equal apart from the key.
    fn deployed_twin(&self) -> Option<&Spec> {
        self.recorded
            .iter()
            .filter_map(RecordedSpec::known)
            .find(|deployed| {
                !self
                    .spec()
                    .plain_fields
                    .restart_after(&deployed.plain_fields)
                    && self.evidence_in(deployed) == self.evidence_in(self.spec())
            })
    }

    fn reason_to_remove(&self, old: &FlinkDeployment) -> Option<&'static str> {
        let (before, after) = (self.evidence_in(&old.spec), self.evidence_in(self.spec()));
        if before == after && old.spec.plain_fields == self.spec().plain_fields {
            return None;
        }
        if let Some(deployed) = self.deployed_twin() {
            return (deployed.scheduler() != Some(ADAPTIVE))
                .then_some("the edit that brought it was reverted");
        }
        let contradicted = after.adaptive == Some(false) && after.source != Source::Nothing;
        let withdrawn = before.source != Source::Nothing && after.adaptive != Some(true);
        (before != after && (contradicted || withdrawn)).then_some("the evidence for it is gone")
    }

    /// The user undoes an edit that cost the spec its key, before the operator has acted on that edit.
    fn returns_to_pinned_spec(&self, old: &FlinkDeployment) -> bool {
        let evidence = self.evidence_in(self.spec());
        let undoes = match old.spec.scheduler() {
            Some(ADAPTIVE) => false,
            Some(_) => evidence.adaptive == Some(true),
            None => self.evidence_in(&old.spec) != evidence && evidence.source != Source::Nothing,
        };
        undoes
            && self
                .deployed_twin()
                .is_some_and(|deployed| deployed.flat_scheduler.as_deref() == Some(ADAPTIVE))
    }
}
