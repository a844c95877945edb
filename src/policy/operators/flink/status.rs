//! What a healthy Flink operator never does to a FlinkDeployment's or FlinkSessionJob's status.
//!
//! Tempting rules that healthy writes break: timestamps only rise, `observedGeneration` equals the generation,
//! terminal job states are final, a job id or savepoint is never cleared.

use super::{DEPLOYMENTS, GROUP, SESSION_JOBS, restore};
use crate::policy::cel::{self, Field};
use crate::policy::json::Document;
use crate::policy::operators::{Invariant, StatusGuard, StatusWrite};

pub const GUARDS: &[StatusGuard] = &[StatusGuard {
    name: "flink",
    group: GROUP,
    resources: &[DEPLOYMENTS, SESSION_JOBS],
    invariants: &[
        Invariant {
            id: "S1",
            broken_by: generation_falls,
            filter: generation_falls_filter,
            only_warns: false,
        },
        Invariant {
            id: "S2",
            broken_by: generation_runs_ahead,
            filter: generation_runs_ahead_filter,
            only_warns: false,
        },
        Invariant {
            id: "S3",
            broken_by: reconciled_spec_cleared,
            filter: reconciled_spec_cleared_filter,
            only_warns: false,
        },
        Invariant {
            id: "S4",
            broken_by: stable_spec_cleared,
            filter: stable_spec_cleared_filter,
            only_warns: false,
        },
        Invariant {
            id: "S5",
            broken_by: timestamp_cleared,
            filter: timestamp_cleared_filter,
            only_warns: false,
        },
    ],
}];

const OBSERVED: &str = "observedGeneration";
pub(super) const RECONCILED_SPEC: &str = "reconciliationStatus.lastReconciledSpec";
pub(super) const STABLE_SPEC: &str = "reconciliationStatus.lastStableSpec";
pub(super) const TIMESTAMP: &str = "reconciliationStatus.reconciliationTimestamp";
const GENERATION: &str = "oldObject.metadata.generation";
/// How the operator ends the spec of a first deployment. The filter cannot parse JSON, but it can test this.
const FIRST_DEPLOYMENT_ENDING: &str = r#""firstDeployment":true}}"#;

fn generation_falls(write: &StatusWrite<'_>) -> Option<String> {
    let (stored, sent) = (
        write.stored.get(OBSERVED).as_i64()?,
        write.sent.get(OBSERVED),
    );
    // Above the generation, it came from a backup and has to fall.
    if stored > write.generation? {
        return None;
    }
    if !sent.is_set() {
        return Some(format!("clears {OBSERVED}, which is {stored}"));
    }
    let sent = sent.as_i64()?;
    (sent < stored && !restore::replaces_restored_generation(write))
        .then(|| format!("lowers {OBSERVED} from {stored} to {sent}"))
}

fn generation_falls_filter() -> String {
    let (stored, sent) = Field::both_statuses(OBSERVED);
    format!(
        "{} && !({} && {sent} >= {stored}) && {stored} <= {GENERATION}",
        stored.is("int"),
        sent.is("int")
    )
}

fn generation_runs_ahead(write: &StatusWrite<'_>) -> Option<String> {
    let (sent, generation) = (write.sent.get(OBSERVED).as_i64()?, write.generation?);
    // A restore tool does this on purpose.
    (write.by_operator && sent > generation && write.stored.get(OBSERVED).as_i64() != Some(sent))
        .then(|| format!("sets {OBSERVED} to {sent}, past the object's generation {generation}"))
}

fn generation_runs_ahead_filter() -> String {
    let (stored, sent) = Field::both_statuses(OBSERVED);
    format!(
        "{} && {sent} > {GENERATION} && !{}",
        sent.is("int"),
        stored.and(format!("{stored} == {sent}"))
    )
}

fn reconciled_spec_cleared(write: &StatusWrite<'_>) -> Option<String> {
    if !write.sent.at(RECONCILED_SPEC).is_blank() {
        return None;
    }
    let stored = write.stored.at(RECONCILED_SPEC).as_str()?;
    let first_deployment = stored.ends_with(FIRST_DEPLOYMENT_ENDING)
        || Document::parse_str(&stored)
            .ok()?
            .root()
            .at("resource_metadata.firstDeployment")
            .is_true();
    (!first_deployment).then(|| format!("clears {RECONCILED_SPEC} after the first deployment"))
}

fn reconciled_spec_cleared_filter() -> String {
    let (stored, sent) = Field::both_statuses(RECONCILED_SPEC);
    let ending = cel::quote(FIRST_DEPLOYMENT_ENDING);
    format!(
        "!{} && {} && !{stored}.endsWith({ending})",
        sent.is_filled(),
        stored.is("string")
    )
}

fn stable_spec_cleared(write: &StatusWrite<'_>) -> Option<String> {
    (write.sent.at(STABLE_SPEC).is_blank() && !write.stored.at(STABLE_SPEC).is_blank())
        .then(|| format!("clears {STABLE_SPEC}"))
}

fn stable_spec_cleared_filter() -> String {
    let (stored, sent) = Field::both_statuses(STABLE_SPEC);
    format!("!{} && {}", sent.is_filled(), stored.is_filled())
}

fn timestamp_cleared(write: &StatusWrite<'_>) -> Option<String> {
    let (stored, sent) = (
        write.stored.at(TIMESTAMP).as_i64()?,
        write.sent.at(TIMESTAMP),
    );
    (stored != 0 && (!sent.is_set() || sent.as_i64() == Some(0)))
        .then(|| format!("clears {TIMESTAMP}"))
}

fn timestamp_cleared_filter() -> String {
    let (stored, sent) = Field::both_statuses(TIMESTAMP);
    let kept = sent.and(format!("{sent} != 0 && {sent} != null"));
    format!("!{kept} && {} && {stored} != 0", stored.is("int"))
}
