//! `crash-loop`: a JobManager whose container keeps dying (FLINK-41375).

use jiff::{SignedDuration, Timestamp};

use super::check::{Assessment, Check, EventAction, Facts, Finding, Occurrence, Severity};
use super::memory::{self, Sizing};
use super::pod::{Container, Exit, Pod, Role, State, digest};
use crate::policy::core::annotations::CRASH_LOOP;
use crate::policy::core::rule_id::RuleId;
use crate::policy::core::text;

pub const CHECK: Check = Check {
    rule: RuleId::CrashLoop,
    event_reason: Some("JobManagerCrashLoop"),
    annotation: Some(CRASH_LOOP),
    assess,
};

fn assess(facts: &Facts<'_>, now: Timestamp) -> Assessment {
    let Some(pods) = facts.pods else {
        return Assessment::unknown();
    };
    let stable = facts.config.reconciler.stable();
    // A replaced pod has no history, but the annotation remembers.
    let annotated = facts.deployment.annotation(CRASH_LOOP);
    let reported = facts.history.note.or(annotated);
    let (note, changes_at) = match (judge(pods, reported, now, stable), reported) {
        (Health::Looping(found), _) => return found.assessment(facts),
        (Health::Stable, _) | (_, None) => return Assessment::default(),
        (Health::Recovering(until), Some(note)) => (note, until),
        // The report outlasts the gap between two pods, but not a suspended job.
        (Health::NoPod, Some(note)) => {
            let since = facts.history.changes.no_pod_since;
            match since.and_then(|since| since.checked_add(stable).ok()) {
                Some(end) if now < end => (note, Some(end)),
                _ => return Assessment::default(),
            }
        }
    };
    let (problem, remedy) = note.split_once(". ").unwrap_or((note, ""));
    let problem = format!("{problem}. It has not yet stayed up since");
    Assessment {
        finding: Some(Finding::new(
            CHECK.rule.name(),
            Severity::Warning,
            problem,
            remedy,
        )),
        event: EventAction::Keep,
        changes_at,
    }
}

#[derive(Debug, PartialEq, Eq)]
enum Health {
    Looping(CrashLoop),
    /// Not dying now, but not yet up for long enough. If it runs, it will be at the given time.
    Recovering(Option<Timestamp>),
    Stable,
    NoPod,
}

/// Its text holds no pod name, count or time, so it stays the same for as long as the cause does.
#[derive(Debug, PartialEq, Eq)]
struct CrashLoop {
    pod: Box<str>,
    container: Container,
    exit: Exit,
    /// New for each death, in whichever state the container is seen after it.
    death: u64,
    /// When the container will have stayed up long enough, if it runs.
    ends_at: Option<Timestamp>,
}

/// Of several loops, the one that is `reported` already is kept.
fn judge(pods: &[Pod], reported: Option<&str>, now: Timestamp, stable: SignedDuration) -> Health {
    let live = || pods.iter().filter(|pod| pod.is_live_job_manager());
    let loops = live().flat_map(|pod| {
        let containers = pod.containers.iter();
        containers.filter_map(move |container| CrashLoop::find(pod, container, stable))
    });
    let worst = loops
        .filter(|found| found.ends_at.is_none_or(|end| now < end))
        .max_by_key(|found| {
            let is_reported =
                reported.is_some_and(|note| note.starts_with(&format!("{}. ", found.problem())));
            (is_reported, found.exit.finished_at, found.death)
        });
    if let Some(found) = worst {
        return Health::Looping(found);
    }
    let stable_times: Option<Vec<Timestamp>> = live().map(|pod| stable_at(pod, stable)).collect();
    match stable_times.map(|times| times.into_iter().max()) {
        None => Health::Recovering(None),
        Some(None) => Health::NoPod,
        Some(Some(time)) if now < time => Health::Recovering(Some(time)),
        Some(Some(_)) => Health::Stable,
    }
}

/// When every container will have been up, or cleanly done, for `stable`. Readiness is no guide:
/// the pod has no readiness probe.
fn stable_at(pod: &Pod, stable: SignedDuration) -> Option<Timestamp> {
    let mut latest = None;
    for container in &pod.containers {
        let since = match (container.state, container.exit.as_deref()) {
            (State::Running { since }, _) => since?,
            (_, Some(exit)) if exit.is_clean() => exit.finished_at.unwrap_or_default(),
            _ => return None,
        };
        latest = latest.max(Some(since));
    }
    latest?.checked_add(stable).ok()
}

impl CrashLoop {
    fn find(pod: &Pod, container: &Container, stable: SignedDuration) -> Option<Self> {
        let exit = container.exit.as_deref().filter(|exit| !exit.is_clean())?;
        let deaths = container.exits();
        let ends_at = match container.state {
            State::Running { since } => since.or(exit.finished_at)?.checked_add(stable).ok(),
            _ => None,
        };
        let run = exit.run_started_at().zip(exit.finished_at);
        let had_recovered = run.is_some_and(|(from, to)| to.duration_since(from) >= stable);
        let loops = container.state == State::BackingOff || (deaths >= 2 && !had_recovered);
        loops.then(|| Self {
            pod: pod.name.clone(),
            container: container.clone(),
            exit: exit.clone(),
            death: digest((pod.id, &container.name, deaths)),
            ends_at,
        })
    }

    fn assessment(&self, facts: &Facts<'_>) -> Assessment {
        let finding = |logs: &str| {
            let remedy = self.remedy(&facts.progress.sizing, logs);
            Finding::new(CHECK.rule.name(), Severity::Error, self.problem(), remedy)
        };
        let [pod, namespace, container] = [
            &*self.pod,
            &facts.deployment.namespace,
            &self.container.name,
        ]
        .map(text::shell_word);
        Assessment {
            event: EventAction::Raise(Occurrence {
                note: finding("use kubectl logs --previous.").to_string(),
                id: self.death,
                happened_at: self.exit.finished_at,
            }),
            finding: Some(finding(&format!(
                "kubectl logs {pod} -n {namespace} -c {container} --previous"
            ))),
            changes_at: self.ends_at,
        }
    }

    fn problem(&self) -> String {
        let kind = if self.container.init {
            "init container"
        } else {
            "container"
        };
        let reason = match self.exit.reason.as_str() {
            "" => "Error",
            reason => reason,
        };
        format!(
            "JobManager {kind} {} keeps dying: {}, exit code {}",
            text::printable(&self.container.name),
            text::shorten(&text::printable(reason), 64),
            self.exit.exit_code
        )
    }

    /// `logs` says how to read the container's last log.
    fn remedy(&self, sizing: &[Sizing; 2], logs: &str) -> String {
        let memory = || memory::remedy(Role::JobManager, &self.container.name, &self.exit, sizing);
        match (self.exit.reason.as_str(), self.exit.exit_code) {
            ("OOMKilled", _) => memory(),
            _ if self.exit.points_to_memory() => format!("It most likely ran out of memory. {}", memory()),
            ("StartError" | "ContainerCannotRun", _) | (_, 126 | 127) => {
                "Its command cannot start: check the image, the command and the volume mounts.".into()
            }
            (_, 0 | 137 | 143) if self.exit.has_probe => {
                "It is killed from outside, most often by a failing startup or liveness probe: see the pod's Events.".into()
            }
            _ => format!("The cause should be at the end of its last log: {logs}"),
        }
    }
}

#[cfg(test)]
mod tests {
    use serde_json::{Value, json};

    use super::*;
    use crate::policy::core::json::Document;
    use crate::policy::engine::config::Config;
    use crate::policy::findings::history::{Changes, History};
    use crate::policy::findings::progress::Progress;
    use crate::policy::flink::{FlinkDeployment, MAIN_CONTAINER};

    const STABLE: SignedDuration = SignedDuration::from_secs(600);

    fn ago(seconds: i64) -> Timestamp {
        Timestamp::from_second(1_800_000_000 - seconds).unwrap()
    }

    fn ended(reason: &str, code: i32, from: i64, to: i64) -> Value {
        json!({"terminated": {"reason": reason, "exitCode": code, "startedAt": ago(from), "finishedAt": ago(to)}})
    }

    fn killed() -> Value {
        ended("OOMKilled", 137, 50, 20)
    }

    fn running(since: i64) -> Value {
        json!({"running": {"startedAt": ago(since)}})
    }

    fn backing_off() -> Value {
        json!({"waiting": {"reason": "CrashLoopBackOff"}})
    }

    fn status(name: &str, restarts: u32, state: Value, last: Value) -> Value {
        json!({"name": name, "restartCount": restarts, "state": state, "lastState": last})
    }

    fn pod(restarts: u32, state: Value, last: Value) -> Value {
        let main = status(MAIN_CONTAINER, restarts, state, last);
        json!({"metadata": {"uid": "a"}, "status": {"containerStatuses": [main]}})
    }

    fn read(pod: &Value) -> Pod {
        Pod::read(Document::parse_str(&pod.to_string()).unwrap().root())
    }

    fn health(pods: &[Value], reported: Option<&str>) -> Health {
        let pods: Vec<Pod> = pods.iter().map(read).collect();
        judge(&pods, reported, ago(0), STABLE)
    }

    fn found(pods: &[Value], reported: Option<&str>) -> CrashLoop {
        match health(pods, reported) {
            Health::Looping(found) => found,
            other => panic!("{other:?}"),
        }
    }

    fn words(found: &CrashLoop) -> String {
        format!(
            "{}. {}",
            found.problem(),
            found.remedy(&Default::default(), "logs")
        )
    }

    #[test]
    fn exit_137_points_to_memory_unless_a_probe_can_kill_the_container() {
        for (probes, expected) in [
            (json!({}), "memory"),
            (
                json!({"startupProbe": {"failureThreshold": i32::MAX}}),
                "memory",
            ),
            (json!({"startupProbe": {"failureThreshold": 3}}), "probe"),
            (json!({"livenessProbe": {}}), "probe"),
        ] {
            let mut pod = pod(2, backing_off(), ended("Error", 137, 50, 20));
            pod["spec"] = json!({"containers": [probes]});
            pod["spec"]["containers"][0]["name"] = MAIN_CONTAINER.into();
            let text = words(&found(&[pod], None));
            let named = ["memory", "probe"]
                .into_iter()
                .filter(|word| text.contains(word));
            assert_eq!(Vec::from_iter(named), [expected], "{text}");
        }
    }

    #[test]
    fn one_death_reads_the_same_in_each_moment_after_it() {
        let moments = [
            pod(2, killed(), ended("Error", 1, 90, 80)),
            pod(2, backing_off(), killed()),
            pod(3, running(5), killed()),
        ];
        let seen = moments.map(|pod| found(&[pod], None));
        for each in &seen {
            assert_eq!(
                each.problem(),
                "JobManager container flink-main-container keeps dying: OOMKilled, exit code 137"
            );
            assert_eq!(each.death, seen[0].death);
        }
        assert_ne!(
            found(&[pod(3, killed(), killed())], None).death,
            seen[0].death
        );
    }

    #[test]
    fn a_first_death_is_no_loop() {
        assert_eq!(
            health(&[pod(0, killed(), json!({}))], None),
            Health::Recovering(None)
        );
        assert_eq!(
            health(&[pod(1, running(5), killed())], None),
            Health::Recovering(Some(ago(5 - 600)))
        );
    }

    #[test]
    fn a_death_after_a_long_run_is_no_loop_however_many_came_before() {
        let after_a_day = ended("OOMKilled", 137, 86_400, 20);
        assert!(matches!(
            health(&[pod(7, running(5), after_a_day)], None),
            Health::Recovering(_)
        ));
    }

    #[test]
    fn clean_exits_are_no_loop_even_in_back_off() {
        let done = ended("Completed", 0, 50, 20);
        assert!(matches!(
            health(&[pod(5, backing_off(), done)], None),
            Health::Recovering(_)
        ));
    }

    #[test]
    fn a_loop_ends_when_the_container_has_stayed_up() {
        let old = || ended("OOMKilled", 137, 700, 690);
        assert_eq!(
            found(&[pod(4, running(599), old())], None).ends_at,
            Some(ago(-1))
        );
        assert_eq!(health(&[pod(4, running(600), old())], None), Health::Stable);
    }

    #[test]
    fn a_container_that_cannot_start_loops_though_it_has_no_start_time() {
        let failed = ended("StartError", 128, 1_800_000_000, 5);
        assert!(
            found(&[pod(1, failed, json!({}))], None)
                .remedy(&Default::default(), "")
                .contains("cannot start")
        );
    }

    #[test]
    fn an_init_container_loops_until_it_succeeds() {
        let mut pod = pod(
            0,
            json!({"waiting": {"reason": "PodInitializing"}}),
            json!({}),
        );
        pod["status"]["initContainerStatuses"] =
            json!([status("fetch", 3, backing_off(), killed())]);
        let text = words(&found(&[pod.clone()], None));
        assert!(
            text.contains("init container fetch") && text.contains("podTemplate"),
            "{text}"
        );

        pod["status"]["initContainerStatuses"][0]["state"] = ended("Completed", 0, 9, 8);
        assert_eq!(health(&[pod], None), Health::Recovering(None));
    }

    #[test]
    fn a_terminating_or_evicted_pod_is_left_out() {
        let [mut terminating, mut evicted] = [(); 2].map(|()| pod(5, killed(), killed()));
        terminating["metadata"]["deletionTimestamp"] = json!(ago(1));
        evicted["status"]["phase"] = json!("Failed");
        assert_eq!(health(&[terminating, evicted], None), Health::NoPod);
    }

    #[test]
    fn of_two_loops_the_reported_one_stays() {
        let pods = [
            pod(2, killed(), killed()),
            pod(2, ended("Error", 1, 9, 8), killed()),
        ];
        let first = words(&found(&pods[..1], None));
        assert_ne!(words(&found(&pods, None)), first);
        assert_eq!(words(&found(&pods, Some(&first))), first);
    }

    #[test]
    fn an_earlier_report_is_kept_until_a_pod_has_stayed_up_or_stayed_away() {
        let mut deployment = FlinkDeployment::default();
        let note = "It keeps dying. Raise its memory.";
        deployment
            .annotations
            .insert(CRASH_LOOP.into(), note.into());
        for (uptime, no_pod_for, kept_for) in [
            (Some(1), None, Some(599)),
            (Some(600), None, None),
            (None, Some(1), Some(599)),
            (None, Some(600), None),
            (None, None, None),
        ] {
            let pod = uptime.map(|seconds| read(&pod(0, running(seconds), json!({}))));
            let facts = Facts {
                deployment: &deployment,
                progress: &Progress::default(),
                config: &Config::default(),
                pods: Some(pod.as_slice()),
                blockers: None,
                history: History {
                    changes: Changes {
                        no_pod_since: no_pod_for.map(ago),
                        ..Changes::default()
                    },
                    ..History::default()
                },
            };
            let assessment = assess(&facts, ago(0));
            assert_eq!(assessment.changes_at, kept_for.map(|left: i64| ago(-left)));
            assert_eq!(assessment.event == EventAction::Keep, kept_for.is_some());
        }
    }

    #[test]
    fn a_healthy_standby_does_not_hide_a_loop() {
        let pods = [
            pod(0, running(9000), json!({})),
            pod(2, backing_off(), killed()),
        ];
        assert!(matches!(health(&pods, None), Health::Looping(_)));
    }
}
