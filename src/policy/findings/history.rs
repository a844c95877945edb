//! What only a watch can tell. A scan has none of it.

use jiff::Timestamp;

use super::deaths::Death;
use super::pod::Pod;
use super::progress::{Phase, Progress};

#[derive(Clone, Copy, Default)]
pub struct History<'a> {
    /// The note of the Event that this check has raised and not withdrawn.
    pub note: Option<&'a str>,
    pub last_blocked_at: Option<Timestamp>,
    /// Also those of pods that are gone.
    pub deaths: &'a [Death],
    pub changes: Changes,
}

/// When a watch saw a FlinkDeployment change in ways that its status does not date.
#[derive(Clone, Copy, Default)]
pub struct Changes {
    pub no_pod_since: Option<Timestamp>,
    pub spec_changed_at: Option<Timestamp>,
    pub settled_until: Option<Timestamp>,
    /// The generation and phase that were seen last.
    pub seen: Option<(i64, Phase)>,
}

impl Changes {
    pub fn observe(
        &mut self,
        generation: i64,
        progress: &Progress,
        pods: Option<&[Pod]>,
        now: Timestamp,
    ) {
        let has_no_pod = pods.is_some_and(|pods| !pods.iter().any(Pod::is_live_job_manager));
        self.no_pod_since = has_no_pod.then(|| self.no_pod_since.unwrap_or(now));
        if let Some((earlier, phase)) = self.seen.replace((generation, progress.phase)) {
            if earlier != generation {
                self.spec_changed_at = Some(now);
            }
            if phase != Phase::Passing && progress.phase == Phase::Passing {
                self.settled_until = Some(now);
            }
        }
    }
}
