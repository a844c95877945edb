//! What the rules `invalid-spec` and `state-loss` say of a Flink resource as it is stored.

use super::check::{Finding, Severity};
use crate::policy::core::annotations::PROTECT_STATE;
use crate::policy::core::decision::Cause;
use crate::policy::core::json::Node;
use crate::policy::core::rule_id::RuleId;
use crate::policy::engine::config::Config;
use crate::policy::flink::state::edit::{Workload, protects_state};
use crate::policy::flink::state::rule as state_loss;

/// One finding for all of a spec's problems, the gravest first.
pub fn invalid_spec(problems: &[(bool, Cause)]) -> Option<Finding> {
    let (is_error, first) = problems.first()?;
    let (what, fix) = first
        .message
        .rsplit_once("; ")
        .unwrap_or((&first.message, "correct it"));
    let (severity, verdict) = match is_error {
        true => (Severity::Error, "The operator cannot deploy this spec"),
        false => (
            Severity::Warning,
            "This spec is likely to fail, or is partly ignored",
        ),
    };
    let more = match problems.len() - 1 {
        0 => String::new(),
        more => format!(" weir explain lists {more} more."),
    };
    let problem = format!("{verdict}. {}: {what}", first.field);
    Some(Finding::new(
        RuleId::InvalidSpec.name(),
        severity,
        problem,
        format!("In the spec, {fix}.{more}"),
    ))
}

/// A job whose next upgrade would lose its state. `cluster` is a session job's FlinkDeployment.
pub fn state_loss(object: Node<'_>, cluster: Option<Node<'_>>, config: &Config) -> Option<Finding> {
    let namespace = object.at("metadata.namespace").as_string()?;
    let workload = Workload::read(
        object,
        cluster,
        config.flink_operator.defaults_in(&namespace),
    )
    .ok()?;
    let is_protected = config
        .state_loss
        .protects(&namespace, protects_state(object));
    let may_go = protects_state(object) == Some(false);
    if workload.is_session_cluster() || may_go || !(is_protected || workload.has_state()) {
        return None;
    }
    let restart = workload.restart();
    let remedy = format!(
        "{} If its state may go, annotate it {PROTECT_STATE}: \"false\".",
        state_loss::remedy(restart.loss?)
    );
    let problem = format!(
        "Its next upgrade would lose its state: it {}",
        restart.summary
    );
    Some(Finding::new(
        RuleId::StateLoss.name(),
        Severity::Warning,
        problem,
        remedy,
    ))
}
