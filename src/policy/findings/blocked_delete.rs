//! `blocked-delete`: a session cluster whose delete would hang.

use jiff::Timestamp;

use super::check::{Assessment, Check, Facts, Finding, Severity};

use crate::policy::core::rule_id::RuleId;
use crate::policy::flink::session::deletion::drain_command;

pub const CHECK: Check = Check {
    rule: RuleId::BlockedDelete,
    event_reason: None,
    annotation: None,
    assess,
};

fn assess(facts: &Facts<'_>, _: Timestamp) -> Assessment {
    let cluster = facts.deployment;
    let applies = cluster.waits_for_jobs() && cluster.deleted_at.is_none();
    let Some(blockers) = facts.blockers.filter(|found| applies && !found.is_empty()) else {
        return Assessment::default();
    };
    let drain = drain_command(cluster);
    Assessment::without_event(Finding::new(
        CHECK.rule.name(),
        Severity::Note,
        format!("A delete would hang on {}", blockers.describe()),
        format!("Nothing while it is in use. Before you delete it: {drain}"),
    ))
}
