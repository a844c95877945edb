//! How the findings read Kubeflow's kinds.

use super::*;

pub const APPLICATION: Profile = Profile {
    kind: kinds::APPLICATION,
    read: application,
    roles: ["Driver", "Executor"],
    main_container: None,
    rerun: "An edit of the spec submits it again",
};

pub const SCHEDULE: Profile = Profile {
    kind: kinds::SCHEDULE,
    read: |object| {
        let state = object.text("status.scheduleState");
        let phase = if state == "FailedValidation" {
            Phase::Failed
        } else {
            Phase::Idle
        };
        Progress::new(phase, state, object.at("status.reason"))
    },
    rerun: "No edit ends this state",
    ..APPLICATION
};

fn application(object: Node) -> Progress {
    let status = object.get("status");
    let (state, error) = (
        status.text("applicationState.state"),
        status.text("applicationState.errorMessage"),
    );
    let [submitted_at, ended_at] =
        ["lastSubmissionAttemptTime", "terminationTime"].map(|key| status.get(key).as_time());
    let phase = match state {
        "RUNNING" => Phase::Running,
        "COMPLETED" | "SUSPENDED" => Phase::Idle,
        "FAILED" => Phase::EndedInFailure,
        "SUBMISSION_FAILED" => Phase::Failed,
        _ => Phase::Passing,
    };
    // An edit brings these about, and leaves the times as they were.
    let since = submitted_at
        .max(ended_at)
        .filter(|_| !matches!(state, "INVALIDATING" | "SUSPENDING" | "RESUMING"));
    let attempts = status.get("executionAttempts").as_i64();

    Progress {
        phase,
        state: state.into(),
        since,
        death: submitted_at.zip(attempts).and_then(|(start, attempts)| {
            Death::told_by(error, start, ended_at.unwrap_or(start), attempts)
        }),
        error: (phase != Phase::Running).then(|| error.into()),

        sizing: [
            Sizing::at(
                "spec.driver.memoryOverhead",
                " (spark.driver.memoryOverhead), or spec.driver.memory",
            ),
            Sizing::at(
                "spec.executor.memoryOverhead",
                " (spark.executor.memoryOverhead), or spec.executor.memory",
            ),
        ],
        ..Progress::default()
    }
}
