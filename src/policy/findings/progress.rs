//! How far a workload has come by its own status, in the same terms for every kind.

use jiff::Timestamp;

use super::deaths::{Death, Manner};
use super::kind::WorkloadKind;
use super::memory::Sizing;
use super::pod::Role;
use crate::policy::core::free_text::root_cause;
use crate::policy::core::json::Node;
use crate::policy::core::text;
use crate::policy::flink;
use crate::policy::flink::model::memory::Process;

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Progress {
    pub phase: Phase,
    /// The operator's word for it. Empty before the operator has written one.
    pub state: Box<str>,
    pub since: Timestamp,
    pub created_at: Timestamp,
    /// The root cause, scrubbed.
    pub error: Option<Box<str>>,
    /// When it was deleted, and the finalizers that hold it.
    pub deletion: Option<Box<(Timestamp, Vec<String>)>>,
    pub sizing: [Sizing; 2],
    /// A Spark driver's latest, whose pod may be gone.
    pub driver_death: Option<Box<Death>>,
    pub failed_executors: usize,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub enum Phase {
    Running,
    /// It is not meant to run: suspended, finished, or no job at all.
    #[default]
    Idle,
    /// On its way from one state to another.
    Passing,
    Failed,
    RolledBack,
    /// It failed, and is kept only as a record. Those pile up.
    EndedInFailure,
}

impl Progress {
    pub fn read(kind: WorkloadKind, object: Node<'_>) -> Self {
        let (metadata, spec) = (object.get("metadata"), object.get("spec"));
        let (phase, state, since, error) = match kind {
            WorkloadKind::FlinkDeployment | WorkloadKind::FlinkSessionJob => flink(object),
            WorkloadKind::ApacheApplication | WorkloadKind::ApacheCluster => apache(kind, object),
            WorkloadKind::KubeflowApplication => kubeflow(object),
            _ => without_pods(kind, object),
        };
        let created_at = metadata
            .get("creationTimestamp")
            .as_time()
            .unwrap_or_default();
        let deleted_at = metadata.get("deletionTimestamp").as_time();
        let is_suspended = spec.get("suspend").is_true();
        Self {
            phase: if is_suspended { Phase::Idle } else { phase },
            state: text::shorten(&text::printable(&state), 64).into(),
            since: since
                .or_else(|| status_written_at(object))
                .unwrap_or(created_at),
            created_at,
            error: (!error.trim().is_empty()).then(|| root_cause(&error, &spec.to_value()).into()),
            deletion: deleted_at.map(|at| Box::new((at, metadata.get("finalizers").strings()))),
            sizing: [Process::JobManager, Process::TaskManager]
                .map(|process| Sizing::read(spec, process)),
            driver_death: driver_death(kind, object).map(Box::new),
            failed_executors: object
                .at("status.executorState")
                .raw()
                .matches("\"FAILED\"")
                .count(),
        }
    }
}

/// The phase, the operator's word for it, since when it holds, and the error as it is stored.
type Reading = (Phase, String, Option<Timestamp>, String);

fn word(node: Node<'_>, path: &str) -> String {
    node.at(path).as_string().unwrap_or_default()
}

fn status_written_at(object: Node<'_>) -> Option<Timestamp> {
    let entries = object.at("metadata.managedFields").items();
    let writes = entries.iter().map(|entry| entry.root());
    let writes = writes.filter(|write| word(*write, "subresource") == "status");
    writes.filter_map(|write| write.get("time").as_time()).max()
}

fn flink(object: Node<'_>) -> Reading {
    let status = object.get("status");
    let [job, job_manager, reconciliation, lifecycle] = [
        "jobStatus.state",
        "jobManagerDeploymentStatus",
        "reconciliationStatus.state",
        "lifecycleState",
    ]
    .map(|path| word(status, path));
    let has_job = object.at("spec.job").is_set();
    let (phase, state) = match (&*reconciliation, &*job, &*job_manager) {
        _ if flink::is_canary(object) => (Phase::Idle, "a canary"),
        _ if word(object, "spec.job.state") == "suspended" => (Phase::Idle, "SUSPENDED"),
        ("ROLLED_BACK", ..) => (Phase::RolledBack, "ROLLED_BACK"),
        _ if lifecycle == "FAILED" => (Phase::Failed, "FAILED"),
        (state @ ("UPGRADING" | "ROLLING_BACK"), ..) => (Phase::Passing, state),
        (_, "FAILED", _) if has_job => (Phase::Failed, "FAILED"),
        (_, "FINISHED", _) if has_job => (Phase::Idle, "FINISHED"),
        (_, "RUNNING", "READY" | "") => (Phase::Running, "RUNNING"),
        (_, _, "READY") if !has_job => (Phase::Running, "READY"),
        (_, "" | "RUNNING" | "RECONCILING", state) if !matches!(state, "READY" | "") => {
            (Phase::Passing, state)
        }
        (_, state, _) => (Phase::Passing, state),
    };
    let times = [
        status
            .at("reconciliationStatus.reconciliationTimestamp")
            .as_i64(),
        word(status, "jobStatus.updateTime").parse().ok(),
    ];
    let since = times
        .into_iter()
        .flatten()
        .filter(|millis| *millis > 0)
        .max();
    let since = since.and_then(|millis| Timestamp::from_millisecond(millis).ok());
    (phase, state.to_owned(), since, word(status, "error"))
}

fn kubeflow(object: Node<'_>) -> Reading {
    let status = object.get("status");
    let state = word(status, "applicationState.state");
    let times =
        ["lastSubmissionAttemptTime", "terminationTime"].map(|key| status.get(key).as_time());
    let since = times.into_iter().flatten().max();
    let (phase, since) = match &*state {
        "RUNNING" => (Phase::Running, since),
        "COMPLETED" | "SUSPENDED" => (Phase::Idle, since),
        "FAILED" => (Phase::EndedInFailure, since),
        "SUBMISSION_FAILED" => (Phase::Failed, since),
        // An edit brings these about, and leaves the times as they were.
        "INVALIDATING" | "SUSPENDING" | "RESUMING" => (Phase::Passing, None),
        _ => (Phase::Passing, since),
    };
    let error = (phase != Phase::Running).then(|| word(status, "applicationState.errorMessage"));
    (phase, state, since, error.unwrap_or_default())
}

fn is_apache_failure(entry: Node<'_>) -> bool {
    let state = word(entry, "currentStateSummary");
    matches!(&*state, "Failed" | "DriverEvicted" | "SchedulingFailure")
        || state.ends_with("TimedOut")
}

/// The entries of a history, oldest first.
fn apache_history(holder: Node<'_>) -> Vec<Node<'_>> {
    let mut entries = Vec::from_iter(holder.get("stateTransitionHistory").members());
    entries.sort_by_key(|(key, _)| key.parse::<u64>().ok());
    entries.into_iter().map(|(_, entry)| entry).collect()
}

fn apache(kind: WorkloadKind, object: Node<'_>) -> Reading {
    let status = object.get("status");
    let is_cleanup = |entry: &Node<'_>| {
        matches!(
            &*word(*entry, "currentStateSummary"),
            "ResourceReleased" | "TerminatedWithoutReleaseResources"
        )
    };
    // The state before the clean-up says how it ended.
    let current = status.get("currentState");
    let outcome = || {
        apache_history(status)
            .into_iter()
            .rfind(|entry| !is_cleanup(entry))
    };
    let entry = is_cleanup(&current)
        .then(outcome)
        .flatten()
        .unwrap_or(current);
    let (state, has_failed) = (word(entry, "currentStateSummary"), is_apache_failure(entry));
    let phase = match &*state {
        _ if has_failed && kind == WorkloadKind::ApacheCluster => Phase::Failed,
        _ if has_failed => Phase::EndedInFailure,
        _ if is_cleanup(&current) => Phase::Idle,
        "Succeeded" | "Suspended" => Phase::Idle,
        ""
        | "Submitted"
        | "ScheduledToRestart"
        | "DriverRequested"
        | "DriverStarted"
        | "InitializedBelowThresholdExecutors"
        | "RunningWithBelowThresholdExecutors" => Phase::Passing,
        _ => Phase::Running,
    };
    let error = if has_failed {
        word(entry, "message")
    } else {
        String::new()
    };
    (
        phase,
        state,
        entry.get("lastTransitionTime").as_time(),
        error,
    )
}

fn without_pods(kind: WorkloadKind, object: Node<'_>) -> Reading {
    let [state, error] = match kind {
        WorkloadKind::FlinkStateSnapshot => ["status.state", "status.error"],
        WorkloadKind::KubeflowSchedule => ["status.scheduleState", "status.reason"],
        _ => ["status.blueGreenState", "status.error"],
    }
    .map(|path| word(object, path));
    let is_suspended = word(object, "spec.template.spec.job.state") == "suspended";
    let phase = match (kind, &*state) {
        (WorkloadKind::FlinkStateSnapshot, "FAILED" | "ABANDONED") => Phase::EndedInFailure,
        (WorkloadKind::KubeflowSchedule, "FailedValidation") => Phase::Failed,
        (WorkloadKind::FlinkBlueGreenDeployment, _) if !is_suspended => Phase::Running,
        _ => Phase::Idle,
    };
    (phase, state, None, error)
}

/// Each attempt has a new driver pod, so the count of attempts stands in for a count of restarts.
fn driver_death(kind: WorkloadKind, object: Node<'_>) -> Option<Death> {
    let status = object.get("status");
    let (account, started_at, at, times) = match kind {
        WorkloadKind::KubeflowApplication => {
            let started_at = status.get("lastSubmissionAttemptTime").as_time()?;
            let at = status
                .get("terminationTime")
                .as_time()
                .unwrap_or(started_at);
            let times = status.get("executionAttempts").as_i64()?;
            (
                status.at("applicationState.errorMessage").raw(),
                started_at,
                at,
                times,
            )
        }
        WorkloadKind::ApacheApplication => {
            let entries = [status.get("previousAttemptSummary"), status]
                .map(apache_history)
                .concat();
            let last = entries
                .iter()
                .rposition(|entry| is_apache_failure(*entry))?;
            let is_start =
                |entry: &&Node<'_>| word(**entry, "currentStateSummary") == "DriverRequested";
            let start = entries[..last]
                .iter()
                .rfind(is_start)
                .unwrap_or(&entries[last]);
            let [started_at, at] =
                [*start, entries[last]].map(|it| it.get("lastTransitionTime").as_time());
            let times = status.at("currentAttemptSummary.attemptInfo.id").as_i64()?;
            (entries[last].raw(), started_at?, at?, times)
        }
        _ => return None,
    };
    let manners = [
        ("OOMKilled", Manner::OutOfMemory),
        ("Evicted", Manner::Evicted),
    ];
    let (_, manner) = manners
        .into_iter()
        .find(|(sign, _)| account.contains(sign))?;
    Some(Death {
        times: times.try_into().ok()?,
        ..Death::new(Role::Driver, manner, started_at, at)
    })
}
