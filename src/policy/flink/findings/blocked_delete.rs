//! `blocked-delete`: a session cluster whose delete would hang.

use super::*;
use crate::policy::flink::session::deletion::drain_command;

pub const FINDING: Finding = Finding {
    rule: "blocked-delete",
    kinds: &[kinds::DEPLOYMENT],
    event: None,
    assess: |evidence| {
        let cluster = resource(evidence);
        if !cluster.waits_for_jobs() || cluster.deleted_at.is_some() {
            return report(None);
        }
        stuck_delete::on_jobs(evidence, |blockers| {
            let found = note(format!("A delete would hang on {}", blockers.describe())).run(
                "Nothing while it is in use. Before you delete it",
                drain_command(&cluster),
            );
            report((!blockers.is_empty()).then_some(found))
        })
    },
};
