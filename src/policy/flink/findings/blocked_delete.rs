//! `blocked-delete`: a session cluster whose delete would hang.

use super::stuck_delete::on_jobs;
use crate::policy::core::diagnostic::{Diagnostic, Fix, Severity};
use crate::policy::core::facts::Need;
use crate::policy::flink::kinds;
use crate::policy::flink::session::deletion::drain_command;
use crate::policy::guards::findings::{Assessment, Evidence, Finding};

pub const FINDING: Finding = Finding {
    rule: "blocked-delete",
    kinds: &[kinds::DEPLOYMENT],
    event: None,
    assess,
};

fn assess(evidence: &Evidence<'_>) -> Result<Assessment, Need> {
    let cluster = super::resource(evidence.workload);
    if !cluster.waits_for_jobs() || cluster.deleted_at.is_some() {
        return Ok(Assessment::default());
    }
    on_jobs(evidence, |blockers| {
        let found = Diagnostic::new(
            FINDING.rule,
            Severity::Note,
            format!("A delete would hang on {}", blockers.describe()),
        )
        .fix(Fix::run(
            "Nothing while it is in use. Before you delete it",
            drain_command(&cluster),
        ));
        Assessment::of((!blockers.is_empty()).then_some(found))
    })
}
