//! How the findings read Apache's kinds.

use super::*;

pub const APPLICATION: Profile = Profile {
    kind: kinds::APPLICATION,
    read: |object| Progress {
        sizing: [
            Sizing::at("spark.driver.memoryOverhead", ", or spark.driver.memory"),
            Sizing::at(
                "spark.executor.memoryOverhead",
                ", or spark.executor.memory",
            ),
        ],
        death: driver_death(object.get("status")),
        ..read(object.get("status"), Phase::EndedInFailure)
    },
    roles: ["Driver", "Executor"],
    main_container: None,
    rerun: "An edit does not run it again: delete it, and create it anew",
};

pub const CLUSTER: Profile = Profile {
    kind: kinds::CLUSTER,
    read: |object| Progress {
        sizing: [
            "the memory in spec.masterSpec",
            "the memory in spec.workerSpec",
        ]
        .map(|field| Sizing::at(field, "")),
        ..read(object.get("status"), Phase::Failed)
    },
    roles: ["Master", "Worker"],
    ..APPLICATION
};

fn state(entry: Node<'_>) -> &str {
    entry.text("currentStateSummary")
}

fn is_failure(entry: Node) -> bool {
    let state = state(entry);
    matches!(state, "Failed" | "DriverEvicted" | "SchedulingFailure") || state.ends_with("TimedOut")
}

/// Oldest first.
fn history(holder: Node<'_>) -> Vec<Node<'_>> {
    let mut entries = Vec::from_iter(holder.get("stateTransitionHistory").members());
    entries.sort_by_key(|(key, _)| key.parse::<u64>().ok());
    entries.into_iter().map(|(_, entry)| entry).collect()
}

fn read(status: Node, failed: Phase) -> Progress {
    let is_cleanup = |entry: &Node| {
        matches!(
            state(*entry),
            "ResourceReleased" | "TerminatedWithoutReleaseResources"
        )
    };
    // The state before the clean-up says how it ended.
    let current = status.get("currentState");
    let outcome = || {
        history(status)
            .into_iter()
            .rfind(|entry| !is_cleanup(entry))
    };
    let entry = is_cleanup(&current)
        .then(outcome)
        .flatten()
        .unwrap_or(current);
    let phase = match state(entry) {
        _ if is_failure(entry) => failed,
        _ if is_cleanup(&current) => Phase::Idle,
        "Succeeded" | "Suspended" => Phase::Idle,
        "" | "Submitted" | "ScheduledToRestart" | "DriverRequested" | "DriverStarted" => {
            Phase::Passing
        }
        state if state.ends_with("BelowThresholdExecutors") => Phase::Passing,
        _ => Phase::Running,
    };
    Progress {
        phase,
        state: state(entry).into(),
        since: entry.time("lastTransitionTime"),
        error: entry.get("message").as_string().filter(|_| phase == failed),
        ..Progress::default()
    }
}

fn driver_death(status: Node) -> Option<Box<Death>> {
    let entries = [status.get("previousAttemptSummary"), status]
        .map(history)
        .concat();
    let last = entries.iter().rposition(|entry| is_failure(*entry))?;
    let start = entries[..last]
        .iter()
        .rfind(|entry| state(**entry) == "DriverRequested");
    let [started_at, at] =
        [start.unwrap_or(&entries[last]), &entries[last]].map(|it| it.time("lastTransitionTime"));
    let attempts = status.at("currentAttemptSummary.attemptInfo.id").as_i64()?;
    Death::told_by(&entries[last].to_string(), started_at?, at?, attempts)
}
