//! Pods and containers that were killed or crashed, and whether that keeps happening.

use std::collections::HashMap;

use jiff::{SignedDuration, Timestamp};
use serde::{Deserialize, Serialize};

use crate::policy::guards::findings::pod::{
    Container, Exit, Pod, Role, SetbackKind, State, digest,
};

/// Deaths that are further apart than this make no loop, and none is reported for longer.
const LONGEST_PERIOD: SignedDuration = SignedDuration::from_hours(7 * 24);
const KEPT_FOR_EACH: usize = 6;

/// An Event passes them on to a scan, as JSON in the annotation `weir.dev/deaths`.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Death {
    pub id: u64,
    pub role: Role,
    pub manner: Manner,
    /// Empty if only the resource's status tells of it.
    pub pod: Box<str>,
    pub container: Box<str>,
    pub exit: Exit,
    /// An eviction's message.
    pub message: Box<str>,
    pub run_started_at: Timestamp,
    pub at: Timestamp,
    /// This one and those before it under the same name.
    pub times: u32,
    /// The kubelet has yet to start it again.
    pub awaits_restart: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub enum Manner {
    OutOfMemory,
    Evicted,
    Crashed,
}

/// Deaths of one role in one manner.
pub struct Loop<'a> {
    pub latest: &'a Death,
    /// As far back as weir can see.
    pub since: Timestamp,
    /// When it will have stayed up long enough, if it runs.
    pub ends_at: Option<Timestamp>,
}

impl Death {
    /// The leading pod's, if a status' `account` of it blames memory or an eviction. Each attempt has a new pod, so
    /// the count of attempts stands in for a count of restarts.
    pub fn told_by(
        account: &str,
        started_at: Timestamp,
        at: Timestamp,
        attempts: i64,
    ) -> Option<Box<Self>> {
        let signs = [
            ("OOMKilled", Manner::OutOfMemory),
            ("Evicted", Manner::Evicted),
        ];
        let (_, manner) = signs.into_iter().find(|(sign, _)| account.contains(sign))?;
        Some(Box::new(Self {
            times: attempts.try_into().ok()?,
            ..Self::new(Role::Leader, manner, started_at, at)
        }))
    }

    fn new(role: Role, manner: Manner, run_started_at: Timestamp, at: Timestamp) -> Self {
        Self {
            id: digest(at),
            role,
            manner,
            pod: Box::default(),
            container: Box::default(),
            exit: Exit::default(),
            message: Box::default(),
            run_started_at,
            at,
            times: 1,
            awaits_restart: false,
        }
    }

    /// `crash-loop`, or a status that has failed, tells of a leader's crashes.
    fn can_loop(&self) -> bool {
        (self.role, self.manner) != (Role::Leader, Manner::Crashed)
    }

    pub fn all_of(pod: &Pod) -> Vec<Self> {
        match pod.setback.as_deref() {
            Some(eviction) if eviction.kind == SetbackKind::Evicted => vec![Self {
                id: pod.id,
                pod: pod.name.clone(),
                message: eviction.message.as_str().into(),
                ..Self::new(pod.role, Manner::Evicted, pod.began_at, eviction.since)
            }],
            _ => Vec::from_iter(pod.containers.iter().filter_map(|it| Self::of(pod, it))),
        }
    }

    pub fn of(pod: &Pod, container: &Container) -> Option<Self> {
        let exit = container.exit.as_deref().filter(|exit| !exit.is_clean())?;
        let is_own_end = container.state == State::Ended && exit.reason == "OOMKilled";
        let manner = match exit.points_to_memory() {
            _ if pod.terminating && !is_own_end => return None,
            true => Manner::OutOfMemory,
            // A signal to stop is no crash.
            false if pod.leaving && matches!(exit.exit_code, 0 | 143) => return None,
            false => Manner::Crashed,
        };
        let at = exit.finished_at.unwrap_or(pod.began_at);
        let (at, runs) = match container.state {
            State::Running { since } => (at.min(since.unwrap_or(at)), true),
            _ => (at, false),
        };
        Some(Self {
            id: digest((pod.id, &container.name, container.exits())),
            pod: pod.name.clone(),
            container: container.name.clone(),
            exit: exit.clone(),
            times: container.exits(),
            awaits_restart: !runs && !pod.leaving,
            ..Self::new(pod.role, manner, exit.run_started_at().unwrap_or(at), at)
        })
    }
}

/// The loops that still stand. Of two accounts of one death, the first in `deaths` counts.
pub fn loops(mut deaths: Vec<&Death>, now: Timestamp, stable: SignedDuration) -> Vec<Loop<'_>> {
    deaths.retain(|death| death.can_loop());
    deaths.sort_by_key(|death| death.id);
    deaths.dedup_by_key(|death| death.id);
    deaths.sort_by_key(|death| (death.role, death.manner, death.at));
    let alike = deaths.chunk_by(|a, b| (a.role, a.manner) == (b.role, b.manner));
    let standing = |found: &Loop<'_>| found.ends_at.is_none_or(|end| now < end);
    let find = |deaths: &[_]| {
        (1..=deaths.len())
            .rev()
            .find_map(|end| ending_with(&deaths[..end], stable).filter(standing))
    };
    alike.filter_map(find).collect()
}

/// The loop that the last of `deaths` continues, if any.
fn ending_with<'a>(deaths: &[&'a Death], stable: SignedDuration) -> Option<Loop<'a>> {
    let (&latest, earlier) = deaths.split_last()?;
    let run = latest.at.duration_since(latest.run_started_at);
    let reach = if latest.manner == Manner::Crashed {
        stable
    } else {
        LONGEST_PERIOD
    };
    let earlier =
        &earlier[earlier.partition_point(|death| latest.at.duration_since(death.at) > reach)..];
    // Pods that die together, as on one bad node, are one event. A replacement that dies too makes a loop.
    let replaced = earlier
        .iter()
        .rfind(|death| death.at <= latest.run_started_at);
    let period = match (latest.manner, replaced) {
        (Manner::Crashed, _) if run >= stable => return None,
        (Manner::Crashed, _) if latest.times >= 2 => SignedDuration::ZERO,
        (Manner::Crashed, Some(_)) if earlier.len() >= 2 => SignedDuration::ZERO,
        (Manner::Crashed, _) => return None,
        _ if latest.times >= 2 => run,
        (_, Some(replaced)) => latest.at.duration_since(replaced.at),
        _ if earlier.len() >= 2 => SignedDuration::ZERO,
        _ => return None,
    };
    let quiet = period.saturating_mul(2).min(LONGEST_PERIOD).max(stable);
    // A run that followed a restart began at about the time of the death before.
    let own = if latest.times >= 2 {
        latest.run_started_at.min(latest.at)
    } else {
        latest.at
    };
    Some(Loop {
        latest,
        since: earlier.first().map_or(own, |first| first.at.min(own)),
        ends_at: latest
            .at
            .checked_add(quiet)
            .ok()
            .filter(|_| !latest.awaits_restart),
    })
}

/// The latest deaths of each resource's pods, by its namespace and name. Flink deletes a dead TaskManager's pod at
/// once, so only a watch can count them.
#[derive(Default)]
pub struct DeathLog(HashMap<(String, String), Vec<Death>>);

impl DeathLog {
    pub fn of(&self, owner: &(String, String)) -> Vec<Death> {
        self.0.get(owner).cloned().unwrap_or_default()
    }

    pub fn record(&mut self, owner: &(String, String), pod: &Pod, now: Timestamp) {
        for death in Death::all_of(pod).into_iter().filter(Death::can_loop) {
            // Whenever the map would grow, it first drops what is too old to matter.
            if self.0.len() == self.0.capacity() {
                let is_recent = |death: &Death| now.duration_since(death.at) < LONGEST_PERIOD;
                self.0.retain(|_, deaths| deaths.iter().any(is_recent));
            }
            let deaths = self.0.entry(owner.clone()).or_default();
            deaths.retain(|known| known.id != death.id);
            deaths.reserve_exact(1);
            deaths.push(Death {
                awaits_restart: false,
                ..death
            });
            deaths.sort_by_key(|death| death.at);
            if deaths.len() > KEPT_FOR_EACH {
                // Of those that died together, one is enough to keep.
                let gap = |at: &usize| deaths[*at + 1].at.duration_since(deaths[*at].at);
                let closest = (0..KEPT_FOR_EACH)
                    .min_by_key(gap)
                    .filter(|at| gap(at).as_mins() < 1);
                deaths.remove(closest.unwrap_or(0));
            }
        }
    }
}
