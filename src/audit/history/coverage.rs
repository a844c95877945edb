//! Which processes have written the history and when, from which its gaps follow.

use std::time::Duration;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

/// A process with nothing to save still says this often that it runs.
pub const HEARTBEAT: Duration = Duration::from_secs(15 * 60);
/// One that has said nothing for this long has died, or cannot save.
const SILENT_SECONDS: i64 = HEARTBEAT.as_secs() as i64 + 5 * 60;
const MAX_RUNS: usize = 200;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Coverage {
    /// Nothing is known of the time before.
    pub since: Timestamp,
    /// In the order in which they started.
    pub runs: Vec<Run>,
}

/// One process of `weir serve`.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Run {
    pub id: String,
    pub pod: Option<String>,
    pub started: Timestamp,
    /// Its records up to this time have been saved.
    pub until: Timestamp,
    /// How often it has saved. A save whose answer was lost shows here, and so is not counted twice.
    pub saves: u64,
    pub stopped: bool,
}

impl Coverage {
    pub fn starting(since: Timestamp) -> Self {
        Self {
            since,
            runs: Vec::new(),
        }
    }

    pub fn includes(&self, run: &Run) -> bool {
        let mut runs = self.runs.iter();
        runs.any(|known| known.id == run.id && known.saves >= run.saves)
    }

    pub fn note(&mut self, run: &Run, forget_before: Timestamp) {
        self.since = self.since.max(forget_before);
        self.runs
            .retain(|known| known.id != run.id && known.until >= forget_before);
        self.runs.push(run.clone());
        // Those that ended first are forgotten first.
        self.runs.sort_by_key(|run| run.until);
        let surplus = self.runs.len().saturating_sub(MAX_RUNS);
        for forgotten in self.runs.drain(..surplus) {
            self.since = self.since.max(forgotten.until);
        }
        self.runs.sort_by_key(|run| run.started);
    }

    /// The gaps that end after `from`, oldest first. `running` names weir's running pods, if they could be listed.
    pub fn gaps(&self, running: Option<&[String]>, from: Timestamp, now: Timestamp) -> Vec<String> {
        let seconds = |from: Timestamp, to: Timestamp| to.as_second() - from.as_second();
        let mut gaps = Vec::new();
        let mut covered = self.since.max(from);
        for (index, run) in self.runs.iter().enumerate() {
            let (started, until) = (run.started, run.until);
            if seconds(covered, started) > 1 {
                gaps.push(format!(
                    "no weir is known to have run from {covered:.0} to {started:.0}"
                ));
            }
            covered = covered.max(until);
            if run.stopped {
                continue;
            }
            let was_restarted = self.runs[index + 1..]
                .iter()
                .any(|next| next.pod == run.pod);
            let is_running = run.pod.as_ref().and_then(|pod| match running {
                _ if was_restarted => Some(false),
                running => Some(running?.contains(pod)),
            });
            let who = match &run.pod {
                Some(pod) => format!("pod {pod}"),
                None => format!("the weir that started at {started:.0}"),
            };
            match (is_running, seconds(until, now) > SILENT_SECONDS) {
                (Some(true), false) => covered = now,
                (Some(true), true) => {
                    covered = now;
                    gaps.push(format!(
                        "{who} has saved nothing since {until:.0}; its log says why"
                    ));
                }
                (None, false) => {
                    covered = now;
                    gaps.push(format!(
                        "{who} last saved at {until:.0}, and still runs or was killed; later records may be missing"
                    ));
                }
                _ if seconds(until, from) > SILENT_SECONDS => {}
                _ => gaps.push(format!(
                    "{who} was killed or could not save, so its records after {until:.0} may be missing"
                )),
            }
        }
        if seconds(covered, now) > 1 {
            gaps.push(format!("no weir is known to have run since {covered:.0}"));
        }
        gaps
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::audit::read::sample::at;

    fn run(pod: &str, started: i64, until: i64, stopped: bool) -> Run {
        Run {
            id: format!("{pod}-{started}"),
            pod: Some(pod.into()),
            started: at(started),
            until: at(until),
            saves: 1,
            stopped,
        }
    }

    #[test]
    fn gaps_are_kills_outages_and_pods_that_cannot_save() {
        let live = |started| run("live", started, 9990, false);
        for (runs, from, expected) in [
            (vec![run("old", 0, 60, true), live(50)], 0, &[][..]),
            (
                vec![run("old", 0, 60, true), live(120)],
                0,
                &["run from 2026-03-01T00:01:00Z to 2026-03-01T00:02:00Z"],
            ),
            (vec![run("old", 0, 60, true), live(120)], 200, &[]),
            (
                vec![live(0), run("old", 1, 60, false)],
                0,
                &["pod old was killed"],
            ),
            (vec![live(0), run("old", 1, 60, false)], 9000, &[]),
            (
                vec![run("live", 0, 60, false), live(61)],
                0,
                &["pod live was killed"],
            ),
            (
                vec![run("live", 0, 60, false)],
                0,
                &["saved nothing since 2026-03-01T00:01:00Z"],
            ),
            (
                vec![run("old", 0, 60, true)],
                0,
                &["run since 2026-03-01T00:01:00Z"],
            ),
        ] {
            let coverage = Coverage { since: at(0), runs };
            let gaps = coverage.gaps(Some(&["live".into()]), at(from), at(10_000));
            let matches = gaps.iter().zip(expected).all(|(gap, e)| gap.contains(e));
            assert!(gaps.len() == expected.len() && matches, "{gaps:?}");
        }
    }

    #[test]
    fn forgetting_a_run_shortens_the_time_that_is_vouched_for() {
        let mut coverage = Coverage::starting(at(0));
        for n in 0..MAX_RUNS as i64 + 2 {
            coverage.note(&run("a", n * 10, n * 10 + 10, true), at(0));
        }

        assert_eq!((coverage.runs.len(), coverage.since), (MAX_RUNS, at(20)));
    }
}
