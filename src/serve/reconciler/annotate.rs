//! Writes annotations, but only when that can do no harm.
//!
//! The operator sends each status three times. A write that lands between two of them gives it a conflict, and
//! leaves its copy of the status out of date (FLINK-33108). So weir waits until the resource is quiet.

use std::time::Duration;

use tokio::time::Instant;

use super::context::{Backoff, Reconciliation};
use crate::cluster::annotations::{Changes, Outcome, patch};
use crate::policy::core::{
    Verdict,
    annotations::{self, ADAPTIVE_SCHEDULER, ADAPTIVE_SCHEDULER_REASON, CRASH_LOOP},
};
use crate::policy::flink::{findings::crash_loop, scheduler};

/// A resource that is never quiet is annotated after this many quiet periods.
const MAX_QUIET_PERIODS: u32 = 10;

const NO_ROOM: &str = "it is too near a size limit of Kubernetes";
const CHANGES_SPEC: &str =
    "a mutating webhook would change its spec in the same write, which could restart the job";

/// The version of a resource that a patch would be based on.
#[derive(Clone)]
pub struct Base {
    pub seen_at: Instant,
    /// By how many bytes its annotations may grow.
    pub room: usize,
}

#[derive(Default)]
pub struct State {
    wanted_since: Option<Instant>,
    /// The version that the last patch was based on. The watch has yet to show a later one.
    patched: Option<String>,
    backoff: Backoff,
    /// The reason for holding back that has been logged.
    held_back: Option<&'static str>,
}

impl State {
    pub async fn write(
        &mut self,
        run: &mut Reconciliation<'_>,
        base: &Base,
        version: &Option<String>,
        wanted: Changes,
    ) {
        let (deployment, mut changes) = (run.deployment, wanted.clone());
        changes.retain(|name, value| deployment.annotation(name) != value.as_deref());
        if changes.is_empty() {
            *self = Self::default();
            return;
        }
        let (mut before, mut after) = (0, 0);
        for (name, value) in &changes {
            before += annotations::bytes(name, deployment.annotation(name));
            after += annotations::bytes(name, value.as_deref());
        }
        if after > before + base.room {
            self.hold_back(run, &changes, NO_ROOM);
            changes.retain(|_, value| value.is_none());
        }
        let is_done = changes.is_empty() || self.patched == *version;
        if is_done || !self.backoff.is_over(run) {
            return;
        }
        let quiet = Duration::from_secs(run.config.reconciler.quiet_seconds.into());
        let wanted_since = *self.wanted_since.get_or_insert_with(Instant::now);
        let is_quiet = run.is_due(base.seen_at + quiet);
        if !is_quiet && !run.is_due(wanted_since + quiet * MAX_QUIET_PERIODS) {
            return;
        }
        // Naming the version makes sure that the resource is still quiet.
        let required = version.as_deref().filter(|_| is_quiet);
        let request = patch(
            &run.context.parts.gatherer.client,
            deployment,
            required,
            &changes,
        );
        match run.attempt(request).await {
            None => return self.backoff.fail(run),
            Some(Outcome::WouldChangeSpec) => {
                self.hold_back(run, &changes, CHANGES_SPEC);
                return self.backoff.fail(run);
            }
            Some(Outcome::Outdated) => {}
            Some(Outcome::Written) => {
                self.wanted_since = None;
                audit_mark(run, &wanted);
            }
        }
        (self.patched, self.backoff) = (version.clone(), Backoff::default());
    }

    fn hold_back(&mut self, run: &Reconciliation, changes: &Changes, reason: &'static str) {
        if self.held_back.replace(reason) != Some(reason) {
            let message = format!("weir does not annotate this FlinkDeployment: {reason}");
            let (namespace, name) = run.key();
            tracing::warn!(namespace, name, "{message}");
            let rule = match changes.contains_key(CRASH_LOOP) {
                true => crash_loop::FINDING.rule,
                false => scheduler::rule::ID,
            };
            run.audit(rule, Verdict::Warned, &message);
        }
    }
}

/// That an ordinary job is not adaptive is no news.
fn audit_mark(run: &Reconciliation, wanted: &Changes) {
    let stored = run.deployment.annotation(ADAPTIVE_SCHEDULER);
    if let Some(Some(mark)) = wanted.get(ADAPTIVE_SCHEDULER)
        && (mark == "true") != (stored == Some("true"))
        && let Some(Some(reason)) = wanted.get(ADAPTIVE_SCHEDULER_REASON)
    {
        let message = format!("marked {ADAPTIVE_SCHEDULER}={mark}: {reason}");
        run.audit(scheduler::rule::ID, Verdict::Patched, &message);
    }
}
