//! The form of a check. Each file of checks starts with its rows, and the manual's page is generated from them.

use std::ops::RangeInclusive;

pub(super) use Find::{EachKey, EachPod, EachProcess, Many, Once};
pub(super) use Stage::{Deployment, Later, Validation};

use super::draft::Draft;
use crate::policy::core::diagnostic::Diagnostic;
use crate::policy::core::kind::Kind;
use crate::policy::core::operator::ListedCheck;
use crate::policy::flink::kinds;
use crate::policy::flink::model::effective::Entry;
use crate::policy::flink::model::main_container::Pod;
use crate::policy::flink::model::memory::Process;

pub struct Check {
    /// Stable: people name it in `weir.dev/ignore-checks`.
    pub id: &'static str,
    pub stage: Stage,
    pub kinds: &'static [&'static Kind],
    /// The minor numbers of the operator's releases to which it applies.
    pub releases: RangeInclusive<u32>,
    pub find: Find,
    pub demand: &'static str,
}

/// When a spec that fails a check goes wrong.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Stage {
    /// The operator rejects it.
    Validation,
    /// The operator accepts it, stops the running job, and then cannot build the new cluster.
    Deployment,
    /// It fails in the pod, or part of it is ignored.
    Later,
}

pub enum Find {
    Once(fn(&Draft<'_>) -> Option<Diagnostic>),
    Many(fn(&Draft<'_>) -> Vec<Diagnostic>),
    EachProcess(fn(&Draft<'_>, Process) -> Option<Diagnostic>),
    EachPod(fn(&Draft<'_>, &Pod<'_>) -> Vec<Diagnostic>),
    /// Each key of the spec's own `flinkConfiguration`.
    EachKey(fn(&Draft<'_>, Entry<'_>) -> Option<Diagnostic>),
}

pub(super) const CLUSTER: &[&Kind] = &[kinds::DEPLOYMENT];
pub(super) const SESSION_JOB: &[&Kind] = &[kinds::SESSION_JOB];
pub(super) const BOTH: &[&Kind] = &[kinds::DEPLOYMENT, kinds::SESSION_JOB];
pub(super) const SNAPSHOT: &[&Kind] = &[kinds::SNAPSHOT];

impl Stage {
    pub const fn check(
        self,
        id: &'static str,
        kinds: &'static [&'static Kind],
        find: Find,
        demand: &'static str,
    ) -> Check {
        Check {
            id,
            stage: self,
            kinds,
            releases: 0..=u32::MAX,
            find,
            demand,
        }
    }
}

impl Check {
    pub fn listed(&self) -> ListedCheck {
        let releases = match (*self.releases.start(), *self.releases.end()) {
            (0, u32::MAX) => String::new(),
            (0, last) => format!(" (to 1.{last})"),
            (first, _) => format!(" (from 1.{first})"),
        };
        ListedCheck {
            id: self.id,
            kinds: self.kinds,
            can_refuse: self.stage != Later,
            demand: format!("{}{releases}", self.demand),
        }
    }
    pub const fn since(self, minor: u32) -> Self {
        Self {
            releases: minor..=u32::MAX,
            ..self
        }
    }

    pub const fn until(self, minor: u32) -> Self {
        Self {
            releases: 0..=minor,
            ..self
        }
    }
}
