//! `stuck-delete`: a resource that is being deleted and does not go, such as a session cluster with jobs (FLINK-39618).

use jiff::{SignedDuration, Timestamp};

use super::check::{
    Assessment, CHECK_THE_OPERATOR, Check, EventAction, Facts, Finding, Occurrence, Severity,
};
use super::pod::digest;
use super::progress::Progress;
use crate::policy::core::rule_id::RuleId;
use crate::policy::core::text;
use crate::policy::engine::config::Config;
use crate::policy::flink::session::deletion::{Blockers, Switches, drain_command};
use crate::policy::flink::{FlinkDeployment, Operator, RecordedSpec};

pub const CHECK: Check = Check {
    rule: RuleId::StuckDelete,
    event_reason: Some("DeletionStuck"),
    annotation: None,
    assess,
};

/// How long the operator has to remove its finalizer once no job is in the way, before it gets an Event.
/// Without this wait, a drain that worked could be followed by an alarm.
const OPERATOR_GRACE: SignedDuration = SignedDuration::from_mins(10);

/// A last savepoint can take minutes, so the Event waits for this many times `stuckAfterSeconds`.
const PERIODS_BEFORE_EVENT: i32 = 10;

/// Whether the deployment has a JobManager whose jobs could hold up a delete.
pub fn asks_job_manager(deployment: &FlinkDeployment, operator: &Operator) -> bool {
    deployment.waits_for_jobs()
        && deployment.last_reconciled != RecordedSpec::Absent
        && Switches::of(deployment, operator).unmanaged_jobs
}

/// When the delete began, if it is one that can get stuck.
pub fn terminating_since(deployment: &FlinkDeployment) -> Option<Timestamp> {
    deployment
        .deleted_at
        .filter(|_| deployment.waits_for_jobs())
}

fn assess(facts: &Facts<'_>, now: Timestamp) -> Assessment {
    let cluster = facts.deployment;
    let Some(deleted_at) = terminating_since(cluster) else {
        return held_by_finalizers(facts.progress, facts.config, now);
    };
    let Some(blockers) = facts.blockers else {
        return Assessment::unknown();
    };
    let overdue_at = deleted_at.checked_add(facts.config.reconciler.stuck_after());
    // Jobs that are on their way out count only once the delete is overdue.
    if !blockers.any_stays(|_| false) && !overdue_at.as_ref().is_ok_and(|at| *at <= now) {
        return Assessment {
            changes_at: overdue_at.ok(),
            ..Assessment::default()
        };
    }
    if !blockers.is_empty() {
        return held_by_jobs(cluster, blockers);
    }
    if cluster.last_reconciled == RecordedSpec::Absent {
        let finding = held_by_operator(
            "It never deployed, which can hang the operator. If no Deployment of that name is left, remove the finalizer by hand.",
        );
        return raise(finding.to_string(), finding);
    }
    let finding = held_by_operator(CHECK_THE_OPERATOR);
    let unblocked_at = facts.history.last_blocked_at.unwrap_or(deleted_at);
    match unblocked_at.checked_add(OPERATOR_GRACE) {
        Ok(end) if end <= now => raise(finding.to_string(), finding),
        end => Assessment {
            changes_at: end.ok(),
            ..Assessment::without_event(finding)
        },
    }
}

/// For any resource but a session cluster that waits for its jobs.
pub fn held_by_finalizers(progress: &Progress, config: &Config, now: Timestamp) -> Assessment {
    let deletion = progress.deletion.as_deref();
    let Some((deleted_at, finalizers)) = deletion.filter(|(_, finalizers)| !finalizers.is_empty())
    else {
        return Assessment::default();
    };
    let after = |periods| {
        deleted_at
            .checked_add(config.reconciler.stuck_after() * periods)
            .ok()
    };
    let (overdue_at, event_at) = (after(1), after(PERIODS_BEFORE_EVENT));
    if overdue_at.is_none_or(|at| now < at) {
        return Assessment {
            changes_at: overdue_at,
            ..Assessment::default()
        };
    }
    let mut problem = format!(
        "The delete has waited since {deleted_at:.0} for {}",
        text::first_few(finalizers)
    );
    if let Some(error) = &progress.error {
        problem += &format!(". Its last error is {error}");
    }
    let is_operators = |name: &String| name.contains("flink.apache.org") || name.contains("spark");
    let remedy = match finalizers.iter().any(is_operators) {
        true => &format!(
            "{CHECK_THE_OPERATOR} Removing the finalizer by hand skips its clean-up, and can leave the job running."
        ),
        false => {
            "Check the controller that owns that finalizer. With foregroundDeletion, look for dependents that are left."
        }
    };
    let finding = Finding::new(CHECK.rule.name(), Severity::Error, problem, remedy);
    match event_at {
        Some(at) if at <= now => raise(finding.to_string(), finding),
        changes_at => Assessment {
            changes_at,
            ..Assessment::without_event(finding)
        },
    }
}

fn held_by_jobs(cluster: &FlinkDeployment, blockers: &Blockers<'_>) -> Assessment {
    let problem = format!("The delete is stuck on {}", blockers.describe());
    let drain = drain_command(cluster).to_string();
    // The way out comes first, because a note that is too long loses its end.
    let note = format!("Run `{drain}` to let this cluster go. {problem}.");
    let finding = Finding::new(CHECK.rule.name(), Severity::Error, problem, drain);
    raise(note, finding)
}

fn held_by_operator(remedy: &str) -> Finding {
    let problem = "The operator still holds its finalizer, though weir found no job in the way";
    Finding::new(CHECK.rule.name(), Severity::Error, problem, remedy)
}

fn raise(note: String, finding: Finding) -> Assessment {
    Assessment {
        finding: Some(finding),
        event: EventAction::Raise(Occurrence {
            id: digest(&note),
            note,
            happened_at: None,
        }),
        changes_at: None,
    }
}

#[cfg(test)]
mod tests {
    use serde_json::{Value, json};

    use super::*;
    use crate::policy::findings::History;
    use crate::policy::flink::{FINALIZER, Job, SessionJob};

    const HOUR: i64 = 3600;

    fn ago(seconds: i64) -> Timestamp {
        Timestamp::from_second(1_800_000_000 - seconds).unwrap()
    }

    fn terminating(seconds: i64, changes: Value) -> FlinkDeployment {
        let mut object = json!({
            "metadata": {"finalizers": [FINALIZER], "deletionTimestamp": ago(seconds)},
            "spec": {},
            "status": {"reconciliationStatus": {"lastReconciledSpec": r#"{"spec":{}}"#}},
        });
        json_patch::merge(&mut object, &changes);
        FlinkDeployment::from_value(&object)
    }

    /// The remedy, and whether there is an Event.
    fn outcome(
        deployment: &FlinkDeployment,
        blockers: &Blockers<'_>,
        history: History<'_>,
    ) -> (Option<String>, bool) {
        let facts = Facts {
            deployment,
            progress: &Progress::default(),
            config: &Config::default(),
            pods: None,
            blockers: Some(blockers),
            history,
        };
        let assessment = assess(&facts, ago(0));
        (
            assessment.finding.map(|finding| finding.remedy),
            matches!(assessment.event, EventAction::Raise(_)),
        )
    }

    #[test]
    fn any_other_overdue_delete_names_its_finalizers_and_gets_an_event_later() {
        for (finalizers, seconds, words, has_event) in [
            (vec![FINALIZER], 59, None, false),
            (vec![FINALIZER], 60, Some("Check that the operator"), false),
            (vec![FINALIZER], 600, Some("Check that the operator"), true),
            (
                vec!["example.org/backup"],
                HOUR,
                Some("for example.org/backup. Check the controller"),
                true,
            ),
            (vec![], HOUR, None, false),
        ] {
            let progress = Progress {
                deletion: Some(Box::new((
                    ago(seconds),
                    finalizers.into_iter().map(String::from).collect(),
                ))),
                ..Progress::default()
            };
            let found = held_by_finalizers(&progress, &Config::default(), ago(0));
            let says_so = found
                .finding
                .map(|it| it.to_string().contains(words.unwrap_or_default()));
            assert_eq!(says_so, words.map(|_| true), "{progress:?}");
            assert_eq!(matches!(found.event, EventAction::Raise(_)), has_event);
        }
    }

    #[test]
    fn only_a_terminating_session_cluster_with_the_operators_finalizer_waits_for_jobs() {
        let since = |changes| terminating_since(&terminating(5, changes));
        assert_eq!(since(json!({})), Some(ago(5)));
        for changes in [
            json!({"metadata": {"deletionTimestamp": null}}),
            json!({"metadata": {"finalizers": ["example.org/other"]}}),
            json!({"spec": {"job": {}}, "status": null}),
        ] {
            assert_eq!(since(changes), None);
        }
    }

    #[test]
    fn a_job_that_stays_blocks_at_once_and_one_that_is_leaving_only_an_overdue_delete() {
        for (is_leaving, seconds, is_stuck) in
            [(false, 1, true), (true, 1, false), (true, 60, true)]
        {
            let job = Job {
                id: "a".repeat(32),
                name: "orders".into(),
                state: if is_leaving { "CANCELLING" } else { "RUNNING" }.into(),
            };
            let session_job = SessionJob {
                deleted_at: is_leaving.then(|| ago(seconds)),
                ..SessionJob::default()
            };
            let mut both = [Blockers::default(), Blockers::default()];
            both[0].unmanaged_jobs.push(&job);
            both[1].session_jobs.push(&session_job);
            for blockers in &both {
                let cluster = terminating(seconds, json!({}));
                let (remedy, has_event) = outcome(&cluster, blockers, History::default());
                let drain = is_stuck.then(|| drain_command(&cluster).to_string());
                assert_eq!((remedy, has_event), (drain, is_stuck), "{blockers:?}");
            }
        }
    }

    #[test]
    fn with_no_job_in_the_way_an_overdue_delete_points_at_the_operator() {
        let (deployed, never_deployed) = (json!({}), json!({"status": null}));
        for (changes, seconds, blocked_ago, words, wants_event) in [
            (&never_deployed, 1, None, None, false),
            (&never_deployed, 60, None, Some("It never"), true),
            (&never_deployed, HOUR, None, Some("It never"), true),
            (&deployed, 1, None, None, false),
            (&deployed, 60, None, Some("Check that"), false),
            (&deployed, HOUR, None, Some("Check that"), true),
            (&deployed, HOUR, Some(5), Some("Check that"), false),
        ] {
            let history = History {
                last_blocked_at: blocked_ago.map(ago),
                ..History::default()
            };
            let cluster = terminating(seconds, changes.clone());
            let (remedy, has_event) = outcome(&cluster, &Blockers::default(), history);
            let start = remedy.map(|text| text.split(' ').take(2).collect::<Vec<_>>().join(" "));
            assert_eq!(
                (start.as_deref(), has_event),
                (words, wants_event),
                "{changes} after {seconds} s"
            );
        }
    }
}
