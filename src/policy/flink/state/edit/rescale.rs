//! When a change of parallelism needs no restart.

use std::collections::BTreeMap;

use super::{Effect, Prediction, workload::Workload};
use crate::policy::flink::{
    Spec, Version,
    model::{keys::IN_PLACE_SCALING, spec::DeploymentMode},
};

const OVERRIDES: &str = "pipeline.jobvertex-parallelism-overrides";

const SCALES_IN_PLACE: Version = Version(1, 18);

impl Workload<'_> {
    /// For a spec in which only the scale has changed. `None` if the operator falls back to a restart.
    pub(super) fn rescale(&self, last: &Spec, new: &Spec) -> Option<Prediction> {
        if last.is_suspended() {
            return None;
        }
        if self.is_session_job() && self.cluster.is_none() {
            return Some(Prediction::unknown(
                "that depends on its session cluster, which weir does not have",
            ));
        }
        let deployed = self.deployed();
        let is_resized = match self.deployment_mode() {
            DeploymentMode::Native => {
                let is_live = !self.has_ended() && self.job_state != "RECONCILING";
                if !is_live || !self.takes_overrides_in_place(deployed, new) {
                    return None;
                }
                let (before, after) = (self.overrides(deployed)?, self.overrides(new)?);
                // For a session job the operator reads both lists from the new spec, and so misses a removal.
                let is_any_removed = !self.is_session_job()
                    && before.keys().any(|vertex| !after.contains_key(vertex));
                if after.is_empty() || is_any_removed {
                    return None;
                }
                after
                    .iter()
                    .any(|(vertex, parallelism)| before.get(vertex) != Some(parallelism))
            }
            DeploymentMode::Standalone => {
                let mode = self.config(deployed).get("scheduler-mode")?;
                if !mode.eq_ignore_ascii_case("reactive") {
                    return None;
                }
                self.task_managers(deployed) != self.task_managers(new)
            }
        };
        Some(if is_resized {
            Prediction::new(Effect::Rescale, "is rescaled in place")
        } else {
            Prediction::new(Effect::None, "runs on at the same size")
        })
    }

    /// Whether the operator would pass overrides to a JobManager that runs under `running`.
    pub(super) fn takes_overrides_in_place(&self, running: &Spec, new: &Spec) -> bool {
        let scheduler = self.config(running).get("jobmanager.scheduler");
        let flink = self.host(running).flink_version;
        self.deployment_mode() == DeploymentMode::Native
            && !self.is_session_cluster()
            && flink >= Some(SCALES_IN_PLACE)
            && scheduler.is_some_and(|name| name.eq_ignore_ascii_case("adaptive"))
            && self.switch(new, IN_PLACE_SCALING) != Some(false)
    }

    /// Parallelism by vertex, from `id:2,id:4` or `{id: 2, id: 4}`. `None` if Flink cannot use the list.
    fn overrides<'s>(&'s self, spec: &'s Spec) -> Option<BTreeMap<&'s str, u32>> {
        let list = self.config(spec).get(OVERRIDES).unwrap_or_default();
        let bare = |text: &'s str| text.trim_matches([' ', '{', '}', '"', '\'']);
        let entry = |entry: &'s str| {
            let (vertex, parallelism) = entry.split_once(':')?;
            Some((
                bare(vertex),
                bare(parallelism).parse().ok().filter(|count| *count > 0)?,
            ))
        };
        list.split(',')
            .filter(|text| !bare(text).is_empty())
            .map(entry)
            .collect()
    }

    pub(super) fn slots(&self, spec: &Spec) -> Option<i64> {
        self.config(spec)
            .get("taskmanager.numberOfTaskSlots")
            .unwrap_or("1")
            .trim()
            .parse()
            .ok()
    }

    fn task_managers(&self, spec: &Spec) -> Option<i64> {
        spec.task_manager.replicas.or_else(|| {
            let slots = self.slots(spec)?;
            let parallelism = spec.job.as_ref()?.parallelism;
            parallelism
                .checked_add(slots.checked_sub(1)?)?
                .checked_div(slots)
        })
    }
}
