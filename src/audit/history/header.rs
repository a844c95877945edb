//! Which processes have written the history and when, from which its gaps follow.

use std::time::Duration;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::records::Loss;

/// A process with nothing to save still says this often that it runs.
pub const HEARTBEAT: Duration = Duration::from_secs(15 * 60);
/// One that has said nothing for this long has died, or cannot save.
const SILENT_SECONDS: i64 = HEARTBEAT.as_secs() as i64 + 5 * 60;
const MAX_RUNS: usize = 200;

#[derive(Clone, Debug, PartialEq, Default, Serialize, Deserialize)]
pub struct Header {
    v: u64,
    /// Nothing is known of the time before.
    pub since: Timestamp,
    /// In the order in which they started.
    pub runs: Vec<Run>,
    pub losses: Vec<Loss>,
}

/// One process of `weir serve`.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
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

impl Header {
    pub fn starting(since: Timestamp) -> Self {
        Self {
            v: 1,
            since,
            ..Self::default()
        }
    }

    pub fn note(&mut self, run: &Run, forget_before: Timestamp) {
        self.since = self.since.max(forget_before).min(run.until);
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

    /// Newest first.
    pub fn gaps(&self, pods: Option<&[String]>, from: Timestamp, now: Timestamp) -> Vec<String> {
        let seconds = |from: Timestamp, to: Timestamp| to.as_second() - from.as_second();
        let outage = |from, to| {
            (seconds(from, to) > 1)
                .then(|| format!("no weir is known to have run from {from:.0} to {to:.0}"))
        };
        let (mut gaps, mut covered) = (Vec::new(), self.since.max(from));
        for (index, run) in self.runs.iter().enumerate() {
            gaps.extend(outage(covered, run.started));
            let is_gone = run.pod.as_ref().is_some_and(|pod| {
                let was_restarted = self.runs[index + 1..]
                    .iter()
                    .any(|next| next.pod == run.pod);
                was_restarted || pods.is_some_and(|pods| !pods.contains(pod))
            });
            let is_live = !run.stopped && !is_gone && seconds(run.until, now) <= SILENT_SECONDS;
            covered = covered.max(if is_live { now } else { run.until });
            if !run.stopped && !is_live && seconds(run.until, from) <= SILENT_SECONDS {
                let (who, until) = (run.pod.as_ref().unwrap_or(&run.id), run.until);
                gaps.push(format!(
                    "pod {who} was killed or could not save after {until:.0}"
                ));
            }
        }
        gaps.extend(outage(covered, now));
        gaps.reverse();
        gaps
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::audit::tests::at;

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
                &[
                    "run from 2026-03-01T00:01:00Z",
                    "pod live was killed or could not save",
                ],
            ),
            (
                vec![run("old", 0, 60, true)],
                0,
                &["run from 2026-03-01T00:01:00Z"],
            ),
        ] {
            let header = Header {
                runs,
                ..Header::starting(at(0))
            };
            let gaps = header.gaps(Some(&["live".into()]), at(from), at(10_000));
            let matches = gaps.iter().zip(expected).all(|(gap, e)| gap.contains(e));
            assert!(gaps.len() == expected.len() && matches, "{gaps:?}");
        }
    }

    #[test]
    fn forgetting_a_run_shortens_the_time_that_is_vouched_for() {
        let mut header = Header::starting(at(0));
        for n in 0..MAX_RUNS as i64 + 2 {
            header.note(&run("a", n * 10, n * 10 + 10, true), at(0));
        }

        assert_eq!((header.runs.len(), header.since), (MAX_RUNS, at(20)));
    }
}
