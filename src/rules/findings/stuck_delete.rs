//! `stuck-delete`: a session cluster that is being deleted, and whose finalizer jobs hold (FLINK-39618).

use jiff::{SignedDuration, Timestamp};

use crate::operators::flink::Deployment;
use crate::operators::flink::deletion::{Blockers, drain_command};

/// Whether the operator will look for jobs before it lets this deployment go.
pub fn waits_for_jobs(deployment: &Deployment) -> bool {
    deployment.has_finalizer && !deployment.canary && deployment.is_session_cluster()
}

/// From when blockers make this delete a stuck one. Until then they may be on their way out.
pub fn overdue_at(deployment: &Deployment, allowance: SignedDuration) -> Option<Timestamp> {
    let deleted_at = deployment
        .deleted_at
        .filter(|_| waits_for_jobs(deployment))?;
    deleted_at.checked_add(allowance).ok()
}

pub fn problem(blockers: &Blockers<'_>) -> String {
    format!("The delete is stuck on {}", blockers.describe())
}

/// The way out comes first, because a note that is too long loses its end.
pub fn note(cluster: &Deployment, blockers: &Blockers<'_>) -> Option<String> {
    let drain = drain_command(cluster);
    (!blockers.is_empty()).then(|| {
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
    use crate::operators::flink::FINALIZER;

    fn overdue(changes: Value) -> Option<String> {
        let metadata =
            json!({"finalizers": [FINALIZER], "deletionTimestamp": "2026-01-01T00:00:00Z"});
        let mut object = json!({"metadata": metadata, "spec": {}});
        json_patch::merge(&mut object, &changes);
        overdue_at(
            &Deployment::from_value(&object),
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
}
