//! The form of a check. The manual's page is generated from these rows.

use std::ops::RangeInclusive;

use super::*;
use crate::policy::core::operator::ListedCheck;

pub struct Check {
    /// Stable: people name it in `weir.dev/ignore-checks`.
    pub id: &'static str,
    pub stage: Stage,
    pub kinds: &'static [&'static Kind],
    /// The minor numbers of the operator's releases to which it applies.
    pub releases: RangeInclusive<u32>,
    pub demand: &'static str,
    pub find: Find,
}

/// When a spec that fails a check goes wrong.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Stage {
    /// The operator rejects it.
    Validation,
    /// The operator accepts it, stops the running job, and then cannot build the new cluster.
    Deployment,
    /// It fails in the pod, or part of it is ignored.
    Later,
}

pub enum Find {
    Once(fn(&Draft) -> Option<Diagnostic>),
    Many(fn(&Draft) -> Vec<Diagnostic>),
    EachProcess(fn(&Draft, Process) -> Option<Diagnostic>),
    EachPod(fn(&Draft, &Pod) -> Vec<Diagnostic>),
    /// Each key of the spec's own `flinkConfiguration`, and its value.
    EachKey(fn(&Draft, &str, &str) -> Option<Diagnostic>),
}

pub const SESSION_JOB: &[&Kind] = &[kinds::SESSION_JOB];
pub const BOTH: &[&Kind] = &[kinds::DEPLOYMENT, kinds::SESSION_JOB];
pub const SNAPSHOT: &[&Kind] = &[kinds::SNAPSHOT];

impl Stage {
    /// Of FlinkDeployments, under any release.
    pub const fn check(self, id: &'static str, demand: &'static str, find: Find) -> Check {
        Check {
            id,
            stage: self,
            kinds: &[kinds::DEPLOYMENT],
            releases: 0..=u32::MAX,
            demand,
            find,
        }
    }
}

impl Check {
    pub const fn of(self, kinds: &'static [&Kind]) -> Self {
        Self { kinds, ..self }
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

    pub fn listed(&self) -> ListedCheck {
        let Self {
            id, kinds, demand, ..
        } = *self;
        let demand = match self.releases.clone().into_inner() {
            (0, u32::MAX) => demand.into(),
            (0, last) => format!("{demand} (to 1.{last})"),
            (first, _) => format!("{demand} (from 1.{first})"),
        };
        ListedCheck {
            id,
            kinds,
            can_refuse: self.stage != Later,
            demand,
        }
    }

    /// Each problem, and whether other defaults could have hidden it.
    pub(super) fn run(&self, draft: &Draft) -> Vec<(Diagnostic, bool)> {
        let mut found = Vec::new();
        let mut note = |problems: Vec<Diagnostic>| {
            let asked_defaults = draft.config.take_asked_defaults();
            for mut problem in problems {
                problem.id = Some(self.id);
                found.push((problem, asked_defaults));
            }
        };
        match self.find {
            _ if !self.kinds.contains(&draft.kind)
                || !self.releases.contains(&draft.config.release().1) => {}
            Once(find) => note(Vec::from_iter(find(draft))),
            Many(find) => note(find(draft)),
            EachProcess(find) => Process::BOTH
                .iter()
                .for_each(|it| note(Vec::from_iter(find(draft, *it)))),
            EachPod(find) => Process::BOTH
                .iter()
                .for_each(|it| note(find(draft, &draft.pod(*it)))),
            EachKey(find) => draft
                .keys()
                .for_each(|(key, value)| note(Vec::from_iter(find(draft, key, value)))),
        }
        found
    }
}
