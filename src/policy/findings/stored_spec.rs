//! What the rules `invalid-spec` and `state-loss` say of a Flink resource as it is stored.

use super::check::{Finding, Severity};

use crate::policy::core::diagnostic::Diagnostic;
use crate::policy::core::json::Node;
use crate::policy::core::rule_id::RuleId;
use crate::policy::engine::config::Config;
use crate::policy::flink::state::edit::Workload;
use crate::policy::flink::state::rule as state_loss;

/// One finding for all of a spec's problems, the gravest first.
pub fn invalid_spec(problems: &[Diagnostic]) -> Option<Finding> {
    let first = problems.first()?;
    let (what, fix) = (&first.what, &first.fixes.first()?.text);
    let (severity, verdict) = match first.severity == Severity::Error {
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
    let problem = format!("{verdict}. {}: {what}", first.field.as_deref()?);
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
    );
    let is_protected = config
        .state_loss
        .protects(&namespace, workload.protects_state);
    let risk = state_loss::standing(&workload, is_protected).pop()?;
    let (remedy, problem) = (crate::render::words::remedy(&risk), risk.what);
    Some(Finding::new(
        RuleId::StateLoss.name(),
        Severity::Warning,
        problem,
        remedy,
    ))
}
