//! Every operator, kind, rule and finding that weir knows.

use itertools::Itertools;

use crate::policy::core::{Guarded, Kind, KnownOperator, Rule, custom};
use crate::policy::flink::{self, findings as flink_findings, session};
use crate::policy::guards::{
    conflict_storm,
    findings::{Finding, forgotten_override, stuck_delete, workload::Profile},
    invalid_spec, not_running, stale_status, stale_version,
};
use crate::policy::spark::{self, apache, kubeflow};

/// The sections of the configuration that belong to an operator.
pub use flink::{Operator, session::blocked_delete::Leniency, state::protection::Protection};

pub const OPERATORS: [&dyn KnownOperator; 3] =
    [&flink::known::Flink, &apache::OPERATOR, &kubeflow::OPERATOR];

/// One for each kind. A cluster's comes before that of its jobs.
pub const PROFILES: &[&Profile] = &[
    &flink_findings::DEPLOYMENT,
    &flink_findings::SESSION_JOB,
    &flink_findings::SNAPSHOT,
    &flink_findings::BLUE_GREEN,
    &apache::findings::APPLICATION,
    &apache::findings::CLUSTER,
    &kubeflow::findings::APPLICATION,
    &kubeflow::findings::SCHEDULE,
];

/// In the order in which they are registered and judged.
pub const RULES: &[Rule] = &[
    stale_version::RULE,
    stale_status::RULE,
    session::blocked_delete::RULE,
    session::terminating_cluster::RULE,
    flink::state::rule::RULE,
    flink::scheduler::rule::RULE,
    invalid_spec::rule(&[
        &flink::known::SPEC_WRITES,
        &apache::SPEC_WRITES,
        &kubeflow::SPEC_WRITES,
    ]),
];

/// In the order in which a scan lists those of one severity. Of two with one rule, the first for a kind counts.
pub const FINDINGS: &[Finding] = &[
    flink_findings::stuck_delete::FINDING,
    stuck_delete::FINDING,
    flink_findings::stuck_edit::FINDING,
    flink_findings::crash_loop::FINDING,
    flink_findings::not_running::FINDING,
    spark::findings::NOT_RUNNING,
    kubeflow::stalled_schedule::FINDING,
    not_running::FINDING,
    flink_findings::blocked_delete::FINDING,
    flink_findings::adaptive_scheduler::FINDING,
    flink_findings::stored_spec::INVALID_SPEC,
    spark::findings::INVALID_SPEC,
    flink_findings::stored_spec::STATE_LOSS,
    forgotten_override::FINDING,
];

pub fn kinds() -> impl Iterator<Item = &'static Kind> {
    PROFILES.iter().map(|it| it.kind)
}

pub fn kind_of(group: &str, resource: &str) -> Option<&'static Kind> {
    kinds().find(|kind| kind.group == group && kind.plural == resource)
}

/// The findings that the reconciler reports.
pub fn with_events() -> impl Iterator<Item = &'static str> {
    FINDINGS
        .iter()
        .filter(|it| it.event.is_some())
        .map(|it| it.rule)
        .unique()
}

/// The rules and findings that have a mode.
pub fn ids() -> impl Iterator<Item = &'static str> {
    RULES
        .iter()
        .map(|it| it.id)
        .chain([conflict_storm::ID])
        .chain(with_events())
}

/// The id as weir spells it.
pub fn id(name: &str) -> Result<&'static str, String> {
    let found = ids().find(|id| id.eq_ignore_ascii_case(name.trim()));
    found.ok_or_else(|| {
        format!(
            "unknown rule {name:?}, expected one of {}",
            ids().join(", ")
        )
    })
}

impl<'a> Guarded<'a> {
    pub fn all(configured: &'a [custom::Resource]) -> impl Iterator<Item = Self> {
        OPERATORS
            .map(|it| Self::BuiltIn(it.status()))
            .into_iter()
            .chain(configured.iter().map(Self::Custom))
    }

    pub fn find(group: &str, resource: &str, configured: &'a [custom::Resource]) -> Option<Self> {
        Self::all(configured).find(|it| matches!(it.group_and_resources(), (own, all) if own == group && all.contains(&resource)))
    }
}
