//! What a healthy Flink operator never does to a FlinkDeployment's or FlinkSessionJob's status.
//!
//! Tempting rules that healthy writes break: timestamps only rise, `observedGeneration` equals the generation,
//! terminal job states are final, a job id or savepoint is never cleared.

use super::{DEPLOYMENTS, GROUP, RecordedSpec, SESSION_JOBS, restored_status as restore};
use crate::policy::core::{
    cel::{self, Field},
    invariant::{StatusGuard, StatusWrite},
};
use crate::policy::guards::stale_status::{blanks, blanks_filter, never};

pub const GUARD: StatusGuard = StatusGuard {
    name: "flink",
    group: GROUP,
    resources: &[DEPLOYMENTS, SESSION_JOBS],
    accounts: &["*flink-operator*", "*flink-kubernetes-operator*"],
    leases: &["flink-operator-lease"],
    // It sends each status three times, and a 409 on a repeat leaves its cache out of date (FLINK-33108).
    absorbs_repeats: true,
    only_appends: None,
    fields: &[OBSERVED, RECONCILED_SPEC, STABLE_SPEC, TIMESTAMP],
    is_routine: Some(is_routine),
    invariants: &[
        never(
            "S1",
            |write| {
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
                (sent < stored && !replaces_restored_generation(write))
                    .then(|| format!("lowers {OBSERVED} from {stored} to {sent}"))
            },
            || {
                let (stored, sent) = Field::both_statuses(OBSERVED);
                format!(
                    "{} && !({} && {sent} >= {stored}) && {stored} <= {GENERATION}",
                    stored.is("int"),
                    sent.is("int")
                )
            },
        ),
        never(
            "S2",
            |write| {
                let (sent, generation) = (write.sent.get(OBSERVED).as_i64()?, write.generation?);
                // A restore tool does this on purpose.
                (write.by_operator
                    && sent > generation
                    && write.stored.get(OBSERVED).as_i64() != Some(sent))
                .then(|| {
                    format!("sets {OBSERVED} to {sent}, past the object's generation {generation}")
                })
            },
            || {
                let (stored, sent) = Field::both_statuses(OBSERVED);
                format!(
                    "{} && {sent} > {GENERATION} && !{}",
                    sent.is("int"),
                    stored.and(format!("{stored} == {sent}"))
                )
            },
        ),
        never(
            "S3",
            |write| {
                let stored =
                    blanks(write, RECONCILED_SPEC).then(|| write.stored.at(RECONCILED_SPEC))?;
                let is_first = stored.as_str()?.ends_with(FIRST_DEPLOYMENT_ENDING)
                    || RecordedSpec::read(stored).known()?.is_first_deployment;
                (!is_first).then(|| format!("clears {RECONCILED_SPEC} after the first deployment"))
            },
            || {
                let (stored, sent) = Field::both_statuses(RECONCILED_SPEC);
                format!(
                    "!{} && {} && !{stored}.endsWith({})",
                    sent.is_filled(),
                    stored.is("string"),
                    cel::quote(FIRST_DEPLOYMENT_ENDING)
                )
            },
        ),
        never(
            "S4",
            |write| blanks(write, STABLE_SPEC).then(|| format!("clears {STABLE_SPEC}")),
            || blanks_filter(STABLE_SPEC),
        ),
        never(
            "S5",
            |write| {
                let (stored, sent) = (
                    write.stored.at(TIMESTAMP).as_i64()?,
                    write.sent.at(TIMESTAMP),
                );
                (stored != 0 && (!sent.is_set() || sent.as_i64() == Some(0)))
                    .then(|| format!("clears {TIMESTAMP}"))
            },
            || {
                let (stored, sent) = Field::both_statuses(TIMESTAMP);
                let kept = sent.and(format!("{sent} != 0 && {sent} != null"));
                format!("!{kept} && {} && {stored} != 0", stored.is("int"))
            },
        ),
    ],
};

const OBSERVED: &str = "observedGeneration";
pub const RECONCILED_SPEC: &str = "reconciliationStatus.lastReconciledSpec";
pub const STABLE_SPEC: &str = "reconciliationStatus.lastStableSpec";
const TIMESTAMP: &str = "reconciliationStatus.reconciliationTimestamp";
const GENERATION: &str = "oldObject.metadata.generation";
/// How the operator ends the spec of a first deployment. The filter cannot parse JSON, but it can test this.
const FIRST_DEPLOYMENT_ENDING: &str = r#""firstDeployment":true}}"#;

/// The observed generation is the stored one or the latest, and what S3 to S5 guard is unchanged or filled.
fn is_routine() -> String {
    let filled = [RECONCILED_SPEC, STABLE_SPEC, TIMESTAMP].map(|path| {
        let optional = path.replace('.', ".?");
        format!("optional.ofNonZeroValue(object.status.{optional}.orValue(null)).hasValue()")
    });
    format!(
        "({} || object.?status.?{OBSERVED}.orValue(null) == {GENERATION}) \
         && ({} || (type(object.?status.?reconciliationStatus.orValue(null)) == map && {}))",
        cel::keeps_in_status(OBSERVED),
        cel::keeps_in_status("reconciliationStatus"),
        filled.join(" && ")
    )
}

fn replaces_restored_generation(write: &StatusWrite) -> bool {
    let [stored, sent] = [write.stored, write.sent].map(|status| status.at(TIMESTAMP).as_i64());
    write.by_operator
        && sent >= stored
        && stored.and_then(|reconciled| restore::is_restored(write, reconciled)) == Some(true)
}

#[cfg(test)]
mod tests {
    use serde_json::{Value, json};

    use super::*;
    use crate::policy::core::invariant::{broken, with_write};

    fn breaks(stored: &Value, sent: &Value) -> String {
        broken(|write| GUARD.breaches(write), [stored, sent])
    }

    #[test]
    fn the_observed_generation_neither_falls_nor_passes_the_generation() {
        for (stored, sent, expected) in [
            (json!(4), json!(5), ""),
            (json!(null), json!(1), ""),
            (json!(5), json!(4), "S1"),
            (json!(3), json!(null), "S1"),
            (json!(5), json!("4"), ""),
            (json!(5), json!(6), "S2"),
            (json!(null), json!(6), "S2"),
            // Above the generation, the stored number is from a backup.
            (json!(9), json!(1), ""),
            (json!(9), json!(9), ""),
            (json!(9), json!(8), "S2"),
        ] {
            assert_eq!(
                breaks(&json!({OBSERVED: stored}), &json!({OBSERVED: sent})),
                expected,
                "{stored} to {sent}"
            );
        }
    }

    #[test]
    fn what_the_operator_has_recorded_is_never_cleared() {
        let spec = |first: bool| {
            json!(json!({"spec": {}, "resource_metadata": {"firstDeployment": first}}).to_string())
        };
        let reordered = json!(r#"{"resource_metadata":{"firstDeployment":true},"spec":{}}"#);
        for (field, stored, sent, expected) in [
            ("lastReconciledSpec", spec(false), json!(null), "S3"),
            ("lastReconciledSpec", spec(false), json!(""), "S3"),
            ("lastReconciledSpec", spec(true), json!(null), ""),
            ("lastReconciledSpec", reordered, json!(null), ""),
            ("lastReconciledSpec", json!("{cut off"), json!(null), ""),
            ("lastReconciledSpec", spec(false), spec(true), ""),
            ("lastStableSpec", spec(true), json!(null), "S4"),
            ("lastStableSpec", spec(false), json!(""), "S4"),
            ("lastStableSpec", json!(""), json!(null), ""),
            ("reconciliationTimestamp", json!(7), json!(0), "S5"),
            ("reconciliationTimestamp", json!(7), json!(null), "S5"),
            ("reconciliationTimestamp", json!(7), json!(6), ""),
            ("reconciliationTimestamp", json!(0), json!(null), ""),
        ] {
            let status = |value| json!({"reconciliationStatus": {field: value}});

            assert_eq!(
                breaks(&status(&stored), &status(&sent)),
                expected,
                "{field}: {stored} to {sent}"
            );
        }
    }

    #[test]
    fn only_the_operator_may_lower_a_number_that_was_restored_before_the_last_edit() {
        let object = |observed: i64, manager: &str, second: u8, reconciled: i64| {
            let time = |second| format!("2026-01-01T00:00:0{second}Z");
            let managers = json!([
                {"manager": "kubectl", "time": time(5), "fieldsV1": {"f:spec": {}}},
                {"manager": manager, "time": time(second), "fieldsV1": {"f:status": {"f:observedGeneration": {}}}},
            ]);
            json!({
                "metadata": {"generation": 2, "creationTimestamp": time(2), "managedFields": managers},
                "status": {OBSERVED: observed, "reconciliationStatus": {"reconciliationTimestamp": reconciled}},
            })
        };
        for (case, stored, by_operator, passes) in [
            ("restored", object(2, "velero", 3, 10), true, true),
            (
                "with old managers",
                object(2, "operator", 1, 10),
                true,
                true,
            ),
            ("by a script", object(2, "velero", 3, 10), false, false),
            ("its own number", object(2, "operator", 3, 10), true, false),
            ("after the edit", object(2, "velero", 6, 10), true, false),
            ("an older status", object(2, "velero", 3, 30), true, false),
        ] {
            let sent = object(1, "operator", 9, 20);

            let breach = with_write([&stored, &sent], by_operator, GUARD.invariants[0].broken_by);

            assert_eq!(breach.is_none(), passes, "{case}");
        }
    }

    #[test]
    fn a_restore_tool_may_write_a_number_past_the_generation() {
        let stored = json!({"metadata": {"generation": 1}});
        let sent = json!({"status": {OBSERVED: 7}});

        let breaks =
            |by_operator| with_write([&stored, &sent], by_operator, GUARD.invariants[1].broken_by);

        assert!(breaks(false).is_none() && breaks(true).is_some());
    }
}
