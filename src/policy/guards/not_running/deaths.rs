//! Pods and containers that were killed or crashed, and whether that keeps happening.

use std::collections::HashMap;

use serde::{Deserialize, Serialize};

use super::*;

/// Deaths that are further apart than this make no loop, and none is reported for longer.
const LONGEST_PERIOD: SignedDuration = SignedDuration::from_hours(7 * 24);
const KEPT_FOR_EACH: usize = 6;
/// The Flink operator's startup probe allows more failures than this, so it never kills.
const ENDLESS_FAILURES: i64 = 1_000_000;

/// An Event passes them on to a scan, as JSON in the annotation `weir.dev/deaths`.
#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Death {
    pub id: u64,
    pub role: Role,
    pub manner: Manner,
    /// Empty if only the resource's status tells of it.
    pub pod: Box<str>,
    pub container: Box<str>,
    pub is_init: bool,
    /// The kubelet's word for the exit, or an eviction's message.
    pub reason: Box<str>,
    pub exit_code: i64,
    /// The container has a probe that can kill it.
    pub has_probe: bool,
    pub memory_limit: Option<String>,
    pub run_started_at: Timestamp,
    pub at: Timestamp,
    /// This one and those before it under the same name.
    pub times: i64,
    pub restarted_at: Option<Timestamp>,
    pub awaits_restart: bool,
    pub backs_off: bool,
}

#[derive(
    Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, strum::Display,
)]
pub enum Manner {
    #[strum(to_string = "running out of memory")]
    OutOfMemory,
    #[strum(to_string = "being evicted")]
    Evicted,
    #[default]
    #[strum(to_string = "crashing")]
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
    /// the count of attempts stands in for `times`.
    pub fn told_by(
        account: &str,
        run_started_at: Timestamp,
        at: Timestamp,
        times: i64,
    ) -> Option<Box<Self>> {
        let signs = [
            ("OOMKilled", Manner::OutOfMemory),
            ("Evicted", Manner::Evicted),
        ];
        let (_, manner) = signs.into_iter().find(|(sign, _)| account.contains(sign))?;
        Some(Box::new(Self {
            id: digest(at),
            manner,
            run_started_at,
            at,
            times,
            ..Self::default()
        }))
    }

    /// `crash-loop`, or a status that has failed, tells of a leader's crashes.
    fn can_loop(&self) -> bool {
        (self.role, self.manner) != (Role::Leader, Manner::Crashed)
    }

    /// `containers` are their statuses.
    pub fn all_of(pod: &Pod, object: Node, containers: &[Node]) -> Vec<Self> {
        let status = object.get("status");
        if status.get("reason") != "Evicted" {
            return containers
                .iter()
                .filter_map(|it| Self::of(pod, object, *it))
                .collect();
        }
        let changes = status
            .get("conditions")
            .items()
            .map(|it| it.time("lastTransitionTime"));
        vec![Self {
            id: pod.id,
            role: pod.role,
            manner: Manner::Evicted,
            pod: pod.name.clone(),
            reason: message(status).into(),
            run_started_at: pod.began_at,
            at: changes.flatten().fold(pod.changed_at, Timestamp::max),
            times: 1,
            ..Self::default()
        }]
    }

    fn of(pod: &Pod, object: Node, container: Node) -> Option<Self> {
        let (exit, name) = (last_exit(container), container.text("name"));
        let (exit_code, reason) = (
            exit.get("exitCode").as_i64()?,
            exit.get("reason").as_str().unwrap_or("Error"),
        );
        let find = |list| object.at(list).named(name);
        let is_init = find("status.initContainerStatuses").is_set();
        let spec = find(if is_init {
            "spec.initContainers"
        } else {
            "spec.containers"
        });
        let gives_up = spec.at("startupProbe.failureThreshold").as_i64() < Some(ENDLESS_FAILURES);
        let has_probe =
            spec.get("livenessProbe").is_set() || (spec.get("startupProbe").is_set() && gives_up);
        let manner = match (reason, exit_code) {
            ("OOMKilled", _) if !pod.terminating || container.at("state.terminated").is_set() => {
                Manner::OutOfMemory
            }
            _ if pod.terminating => return None,
            // Some runtimes report the kernel's kill so.
            ("Error", 137) if !has_probe => Manner::OutOfMemory,
            // A process that a probe stops can exit with 0.
            (_, 0) if !has_probe => return None,
            // A signal to stop is no crash.
            (_, 0 | 143) if pod.leaving => return None,
            _ => Manner::Crashed,
        };
        let restarted_at = container.time("state.running.startedAt");
        let at = exit
            .time("finishedAt")
            .unwrap_or(pod.began_at)
            .min(restarted_at.unwrap_or(Timestamp::MAX));
        // The kubelet counts a restart when the next run begins.
        let times = container
            .get("restartCount")
            .as_i64()
            .unwrap_or(0)
            .saturating_add(restarted_at.is_none().into());
        Some(Self {
            id: digest((pod.id, &name, times)),
            role: pod.role,
            manner,
            pod: pod.name.clone(),
            container: name.into(),
            is_init,
            reason: text::shorten(reason, 64).into(),
            exit_code,
            has_probe,
            memory_limit: spec.at("resources.limits.memory").as_string(),
            // A container that could not start has the epoch as its start.
            run_started_at: exit
                .time("startedAt")
                .filter(|at| *at > Timestamp::UNIX_EPOCH)
                .unwrap_or(at),
            at,
            times,
            restarted_at,
            awaits_restart: restarted_at.is_none() && !pod.leaving,
            backs_off: container.at("state.waiting.reason") == "CrashLoopBackOff",
        })
    }

    pub fn ending(&self) -> String {
        format!("{}, exit code {}", self.reason, self.exit_code)
    }
}

/// The loops that still stand. Of two accounts of one death, the first in `deaths` counts.
pub fn loops<'a>(
    deaths: impl Iterator<Item = &'a Death>,
    now: Timestamp,
    stable: SignedDuration,
) -> Vec<Loop<'a>> {
    let mut deaths = deaths
        .filter(|it| it.can_loop())
        .unique_by(|it| it.id)
        .collect_vec();
    deaths.sort_by_key(|it| (it.role, it.manner, it.at, it.id));
    let alike = deaths.chunk_by(|a, b| (a.role, a.manner) == (b.role, b.manner));
    let find = |deaths: &[_]| {
        let mut found = (1..=deaths.len())
            .rev()
            .filter_map(|end| ending_with(&deaths[..end], stable));
        found.find(|it| it.ends_at.is_none_or(|end| now < end))
    };
    alike.filter_map(find).collect()
}

/// The loop that the last of `deaths` continues, if any.
fn ending_with<'a>(deaths: &[&'a Death], stable: SignedDuration) -> Option<Loop<'a>> {
    let (&latest, earlier) = deaths.split_last()?;
    let (run, crashed) = (
        latest.at.duration_since(latest.run_started_at),
        latest.manner == Manner::Crashed,
    );
    let reach = if crashed { stable } else { LONGEST_PERIOD };
    let earlier =
        &earlier[earlier.partition_point(|death| latest.at.duration_since(death.at) > reach)..];
    // Pods that die together, as on one bad node, are one event. A replacement that dies too makes a loop.
    let replaced = earlier
        .iter()
        .rfind(|death| death.at <= latest.run_started_at);
    let (is_repeat, is_third) = (latest.times >= 2, earlier.len() >= 2);
    let period = match replaced {
        _ if crashed => (run < stable && (is_repeat || (is_third && replaced.is_some())))
            .then_some(SignedDuration::ZERO)?,
        _ if is_repeat => run,
        Some(replaced) => latest.at.duration_since(replaced.at),
        None => is_third.then_some(SignedDuration::ZERO)?,
    };
    let quiet = period.saturating_mul(2).min(LONGEST_PERIOD).max(stable);
    // A run that followed a restart began at about the time of the death before.
    let own = if is_repeat {
        latest.run_started_at
    } else {
        latest.at
    };
    Some(Loop {
        latest,
        since: earlier.first().unwrap_or(&latest).at.min(own),
        ends_at: (!latest.awaits_restart).then(|| later(latest.at, quiet)),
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
        for death in pod.deaths.iter().filter(|death| death.can_loop()) {
            // Whenever the map would grow, it first drops what is too old to matter.
            if self.0.len() == self.0.capacity() {
                self.0
                    .retain(|_, deaths| deaths.iter().any(|it| now < later(it.at, LONGEST_PERIOD)));
            }
            let deaths = self.0.entry(owner.clone()).or_default();
            deaths.retain(|known| known.id != death.id);
            deaths.reserve_exact(1);
            deaths.push(Death {
                awaits_restart: false,
                ..death.clone()
            });
            deaths.sort_by_key(|death| death.at);
            if deaths.len() > KEPT_FOR_EACH {
                // Of those that died together, one is enough to keep.
                let together = deaths
                    .windows(2)
                    .position(|pair| pair[1].at.duration_since(pair[0].at).as_mins() < 1);
                deaths.remove(together.unwrap_or(0));
            }
        }
    }
}
