//! `stuck-delete`: a session cluster that is being deleted, and whose finalizer jobs hold (FLINK-39618).

use jiff::{SignedDuration, Timestamp};

use crate::policy::operators::flink::FlinkDeployment;
use crate::policy::operators::flink::deletion::{Blockers, drain_command};

/// Whether the operator will look for jobs before it lets this deployment go.
pub fn waits_for_jobs(deployment: &FlinkDeployment) -> bool {
    deployment.has_finalizer && !deployment.canary && deployment.is_session_cluster()
}

/// When the operator will have been at this delete for `span`.
pub fn waited_for(deployment: &FlinkDeployment, span: SignedDuration) -> Option<Timestamp> {
    let deleted_at = deployment
        .deleted_at
        .filter(|_| waits_for_jobs(deployment))?;
    deleted_at.checked_add(span).ok()
}

pub fn problem(blockers: &Blockers<'_>) -> String {
    format!("The delete is stuck on {}", blockers.describe())
}

/// Blockers that are on their way out count only once the delete is overdue.
pub fn note(
    cluster: &FlinkDeployment,
    blockers: &Blockers<'_>,
    is_overdue: bool,
) -> Option<String> {
    let is_stuck = blockers.any_stays(|_| false) || (is_overdue && !blockers.is_empty());
    // The way out comes first, because a note that is too long loses its end.
    let drain = drain_command(cluster);
    is_stuck.then(|| {
        format!(
            "Run `{drain}` to let this cluster go. {}.",
            problem(blockers)
        )
    })
}

#[cfg(test)]
mod tests {
    use serde_json::{Value, json};

    use super::*;
    use crate::policy::operators::flink::{FINALIZER, Job};

    fn overdue(changes: Value) -> Option<String> {
        let metadata =
            json!({"finalizers": [FINALIZER], "deletionTimestamp": "2026-01-01T00:00:00Z"});
        let mut object = json!({"metadata": metadata, "spec": {}});
        json_patch::merge(&mut object, &changes);
        waited_for(
            &FlinkDeployment::from_value(&object),
            SignedDuration::from_secs(60),
        )
        .map(|at| at.to_string())
    }

    #[test]
    fn only_a_terminating_session_cluster_with_the_operators_finalizer_can_be_stuck() {
        assert_eq!(overdue(json!({})).unwrap(), "2026-01-01T00:01:00Z");
        assert_eq!(
            overdue(json!({"metadata": {"deletionTimestamp": null}})),
            None
        );
        assert_eq!(
            overdue(json!({"metadata": {"finalizers": ["example.org/other"]}})),
            None
        );
        assert_eq!(overdue(json!({"spec": {"job": {}}})), None);
    }

    #[test]
    fn a_job_that_is_being_cancelled_blocks_only_an_overdue_delete() {
        let is_stuck = |state: &str, is_overdue| {
            let job = Job {
                id: "a".repeat(32),
                name: "orders".into(),
                state: state.into(),
            };
            let blockers = Blockers {
                unmanaged_jobs: vec![&job],
                ..Blockers::default()
            };
            note(&FlinkDeployment::default(), &blockers, is_overdue).is_some()
        };
        assert!(is_stuck("RUNNING", false));
        assert!(!is_stuck("CANCELLING", false));
        assert!(is_stuck("CANCELLING", true));
    }
}
