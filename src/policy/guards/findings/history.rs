//! What only a watch can tell. A command knows only the deaths that an Event passes on.

use super::*;

#[derive(Default)]
pub struct History {
    /// Since the last edit, which may have been the cure. Their pods may be gone.
    pub deaths: Vec<Death>,
    /// The findings whose Event stands.
    pub raised: Vec<&'static str>,
    pub last_blocked_at: Option<Timestamp>,
    pub no_pod_since: Option<Timestamp>,
    pub settled_until: Option<Timestamp>,
    /// The generation and phase that were seen last.
    seen: Option<(i64, Phase)>,
    edited_at: Option<Timestamp>,
}

impl History {
    pub fn of(deaths: Vec<Death>) -> Self {
        Self {
            deaths,
            ..Self::default()
        }
    }

    /// `deaths` are all that are known under the workload's name.
    pub fn observe(
        &mut self,
        workload: &Workload,
        pods: Option<&[Pod]>,
        deaths: Vec<Death>,
        now: Timestamp,
    ) {
        let has_no_pod = pods.is_some_and(|pods| !pods.iter().any(Pod::is_live_leader));
        self.no_pod_since = has_no_pod.then(|| self.no_pod_since.unwrap_or(now));
        let phase = workload.progress.phase;
        if let Some((generation, before)) = self.seen.replace((workload.generation, phase)) {
            if generation != workload.generation {
                self.edited_at = Some(now);
            }
            if before != Phase::Passing && phase == Phase::Passing {
                self.settled_until = Some(now);
            }
        }
        let epoch = self.edited_at.unwrap_or(workload.created_at).as_second();
        self.deaths = deaths;
        self.deaths
            .retain(|death| death.at.as_second() >= epoch - 1);
    }
}
