//! What becomes of `jobmanager.scheduler` in one write.
//!
//! Adding or removing that key restarts the job. So a spec that may equal a deployed one gets the key exactly if
//! the deployed one has it. Any other spec restarts the job anyway, and there the key follows the evidence.
//!
//! The plan is the same whether or not the written object already holds weir's changes, because the API server
//! calls weir again after another webhook has changed it.

use crate::policy::core::annotations::FORMERLY_ADDED_SCHEDULER;
use crate::policy::flink::{
    FlinkDeployment, Operator, RecordedSpec, Spec,
    scheduler::{ADAPTIVE, Basis, Observation, Source},
};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Plan {
    /// The key is the user's, or there is none.
    Leave,
    /// The key is weir's, and is put back if the write dropped it.
    Keep,
    /// The write drops a deployed key that weir has no record of adding, and that the evidence calls for.
    PutBack,
    Pin(Grounds),
    /// The key is called for, but only the user can add it.
    Advise(Grounds),
    /// Holds the reason, for the warning.
    Remove(&'static str),
}

/// Why the job is adaptive without the operator knowing.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Grounds {
    Spec(Source),
    JobManager,
}

pub struct Write<'a> {
    pub new: &'a FlinkDeployment,
    /// `None` on CREATE.
    pub old: Option<&'a FlinkDeployment>,
    pub operator: &'a Operator,
    /// The new spec has the key, and it is not the user's.
    pub key_is_weirs: bool,
    /// The same for the stored spec.
    pub key_was_weirs: bool,
    /// The object comes from a backup or an export.
    pub is_copy: bool,
    /// The job was rolled back, and but for the key the new spec is the stable one.
    pub returns_to_stable: bool,
    pub managed_by_terraform: bool,
    /// The key and its annotation fit within the size limits.
    pub has_room: bool,
}

impl<'a> Write<'a> {
    pub fn plan(&self) -> Plan {
        let spec = &self.new.spec;
        if spec.flat_scheduler.is_some() && !self.key_is_weirs {
            return Plan::Leave;
        }
        let was_weirs = self.key_was_weirs;
        let is_weirs = self.key_is_weirs || was_weirs;
        let as_it_is = if is_weirs { Plan::Keep } else { Plan::Leave };
        if spec.nested_scheduler.is_some() {
            // The operator lets the flat key win. Both are stored only if weir was down when the nested one came.
            let is_new = self
                .old
                .is_none_or(|old| old.spec.nested_scheduler != spec.nested_scheduler);
            return match is_weirs && (is_new || self.restarts_anyway()) {
                true => Plan::Remove("the spec has a value of its own"),
                false => as_it_is,
            };
        }
        let Some(old) = self.old else {
            return if is_weirs || self.is_copy {
                as_it_is
            } else {
                self.pin()
            };
        };
        let keeps_basis = self.basis(&old.spec) == self.basis(spec);
        if keeps_basis
            && !self.returns_to_stable
            && !spec.restarts_after(&old.spec)
            && !old.spec.restarts_after(spec)
            && old.spec.scheduler() == spec.scheduler()
        {
            return as_it_is;
        }
        let earlier_has_key = self.earlier_spec_like_new(old).map(has_key);
        match (earlier_has_key, is_weirs) {
            (Some(true), true) => Plan::Keep,
            (Some(true), false) => self.put_back(old),
            (Some(false), true) if was_weirs => {
                Plan::Remove("the edit that brought it was reverted")
            }
            (Some(false), true) => Plan::Remove("this write restarts nothing without it"),
            (Some(false), false) => Plan::Leave,
            // weir could not put it back into Terraform's object if this edit were reverted.
            (None, true) if was_weirs && (keeps_basis || self.managed_by_terraform) => Plan::Keep,
            (None, true) if self.is_adaptive_without_key() => Plan::Keep,
            (None, true) => Plan::Remove("the evidence for it is gone"),
            (None, false) => self.pin(),
        }
    }

    /// The bases of the recorded specs that have the key. Each is one word.
    pub fn bases_deployed_with_key(&self) -> Vec<String> {
        let specs = self.recorded().filter_map(RecordedSpec::known);
        let mut bases: Vec<_> = specs
            .filter(|spec| has_key(spec))
            .map(|spec| self.basis(spec).to_string())
            .collect();
        bases.dedup();
        bases
    }

    /// The image repository that the JobManager runs.
    pub fn running_repository(&self) -> &'a str {
        let running = self.old.map(FlinkDeployment::deployed);
        running.unwrap_or(&self.new.spec).image_repository()
    }

    fn basis(&self, spec: &'a Spec) -> Basis<'a> {
        self.new.setup(spec, self.operator).basis_without_key()
    }

    fn recorded(&self) -> impl Iterator<Item = &'a RecordedSpec> {
        let old = self.old.into_iter();
        old.flat_map(|old| [&old.last_reconciled, &old.last_stable])
    }

    /// The first of the last reconciled, the last stable and the stored spec that the new one may equal, but for
    /// weir's key. The operator compares in that order, and may be deploying the stored one now.
    fn earlier_spec_like_new(&self, old: &'a FlinkDeployment) -> Option<&'a Spec> {
        let new = &self.new.spec;
        let recorded = self.recorded().filter_map(RecordedSpec::known);
        let stable = old.last_stable.known().filter(|_| self.returns_to_stable);
        stable
            .into_iter()
            .chain(recorded)
            .chain([&*old.spec])
            .find(|earlier| {
                !new.restarts_after(earlier)
                    && self.basis(earlier) == self.basis(new)
                    && (has_key(earlier) || earlier.scheduler().is_none())
            })
    }

    /// The operator compares with what it deployed, not with the previous spec, so all three must differ.
    fn restarts_anyway(&self) -> bool {
        let differs_from = |earlier: &Spec| self.new.spec.restarts_after(earlier);
        self.old.is_none_or(|old| differs_from(&old.spec))
            && self.recorded().all(|recorded| match recorded {
                RecordedSpec::Absent => true,
                RecordedSpec::Unreadable => false,
                RecordedSpec::Known(spec) => differs_from(spec),
            })
    }

    /// Whether the JobManager's answer says "adaptive". It is the stored one, so that a write cannot bring its own.
    fn observed_adaptive(&self) -> Option<bool> {
        let answer: Observation = self
            .old?
            .observed
            .clone()?
            .or_about(self.running_repository());
        Some(answer.scheduler_under(self.basis(&self.new.spec))? == ADAPTIVE)
    }

    fn is_adaptive_without_key(&self) -> bool {
        self.basis(&self.new.spec).evidence.adaptive == Some(true)
            || self.observed_adaptive() == Some(true)
    }

    /// A Blue/Green parent would take the key out again, and standalone mode has no use for it.
    fn has_use_for_key(&self) -> bool {
        !self.new.blue_green_child && !self.new.spec.is_standalone()
    }

    fn pin(&self) -> Plan {
        let setup = self.new.setup(&self.new.spec, self.operator);
        let evidence = setup.basis_without_key().evidence;
        if !self.has_use_for_key()
            || evidence.source == Source::ReactiveMode
            || setup.operator_sees_adaptive()
            || !self.restarts_anyway()
        {
            return Plan::Leave;
        }
        let grounds = match (self.observed_adaptive(), evidence.adaptive) {
            (Some(true) | None, Some(true)) => Grounds::Spec(evidence.source),
            (Some(true), _) => Grounds::JobManager,
            _ => return Plan::Leave,
        };
        match self.has_room && !self.managed_by_terraform {
            true => Plan::Pin(grounds),
            false => Plan::Advise(grounds),
        }
    }

    /// The deployed spec has the key, and the new one does not.
    fn put_back(&self, old: &FlinkDeployment) -> Plan {
        let basis = self.basis(&self.new.spec).to_string();
        let formerly_added = old.annotation(FORMERLY_ADDED_SCHEDULER).unwrap_or_default();
        if !self.has_use_for_key() || self.managed_by_terraform {
            Plan::Leave
        } else if formerly_added.split(' ').any(|former| former == basis) {
            Plan::Keep
        } else if self.is_adaptive_without_key() {
            Plan::PutBack
        } else {
            Plan::Leave
        }
    }
}

fn has_key(spec: &Spec) -> bool {
    spec.flat_scheduler.as_deref() == Some(ADAPTIVE)
}
