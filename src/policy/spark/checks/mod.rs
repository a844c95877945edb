//! The checks of Spark's specs, for the rule `invalid-spec`.

mod cron;
mod files;
mod resources;
mod schedule;
mod settings;
mod volumes;

pub use schedule::{LONGEST_NAME, has_policy};
pub use volumes::added_by_webhook;

use super::*;
use crate::policy::core::operator::ListedCheck;
use kubeflow::kinds::{APPLICATION, SCHEDULE};

pub const ALL: &[&Kind] = &[APPLICATION, SCHEDULE, apache::kinds::APPLICATION];
const KUBEFLOW: &[&Kind] = &[APPLICATION, SCHEDULE];
const SCHEDULES: &[&Kind] = &[SCHEDULE];
const REFUSES: bool = true;
const WARNS: bool = false;

/// An id, its kinds, whether it can refuse, what runs once for each role, and what must hold.
type Check = (
    &'static str,
    &'static [&'static Kind],
    bool,
    fn(&Draft<'_>),
    &'static str,
);

#[rustfmt::skip]
const CHECKS: &[Check] = &[
    ("cpu", ALL, REFUSES, resources::cpu, "Cores are whole, a request is within its limit, and a task fits an executor"),
    ("memory-syntax", ALL, REFUSES, resources::memory_syntax, "Sizes are as in `4g`, not `4Gi` or `1.5g`"),
    ("memory-minimum", ALL, REFUSES, resources::memory_minimum, "A heap has 450 MiB"),
    ("memory-limit", KUBEFLOW, REFUSES, resources::memory_limit, "`memoryLimit` covers memory and overhead"),
    ("java-options", ALL, REFUSES, settings::java_options, "Java options set no `-Xmx`"),
    ("dynamic-allocation", ALL, REFUSES, settings::dynamic_allocation, "No count exceeds `maxExecutors`, and shuffle data is tracked"),
    ("absent-volume", KUBEFLOW, REFUSES, volumes::absent, "Each mounted volume reaches the pod"),
    ("mount-path", KUBEFLOW, REFUSES, volumes::paths, "No path is mounted twice"),
    ("local-file", KUBEFLOW, REFUSES, files::local, "A file in the image is named with `local:///`"),
    ("packages", KUBEFLOW, REFUSES, files::packages, "A package is `group:artifact:version`"),
    ("schedule", SCHEDULES, REFUSES, schedule::timing, "The operator can read the schedule, zone and history limits"),
    ("concurrency-policy", SCHEDULES, REFUSES, schedule::policy, "It is `Allow`, `Forbid` or `Replace`"),
    ("run-name", SCHEDULES, REFUSES, schedule::run_name, "Its name leaves room for a run's suffix"),
    ("void-setting", KUBEFLOW, WARNS, settings::void, "No setting is overridden or ignored"),
    ("restart-policy", KUBEFLOW, WARNS, settings::restart_policy, "`OnFailure` has retries, and a schedule's runs end"),
    ("remote-dependency", KUBEFLOW, WARNS, files::remote, "No dependency is in an object store"),
    ("service-account", KUBEFLOW, WARNS, settings::service_account, "The driver has an account"),
];

pub fn listed(kinds: &'static [&'static Kind]) -> Vec<ListedCheck> {
    let checks = CHECKS
        .iter()
        .filter(|check| kinds.iter().any(|kind| check.1.contains(kind)));
    Vec::from_iter(checks.map(|&(id, all, can_refuse, _, demand)| ListedCheck {
        id,
        kinds: if all == ALL { kinds } else { all },
        can_refuse: can_refuse && is_proven(kinds[0]),
        demand: demand.into(),
    }))
}

/// The checks were never compared with Apache's operator.
fn is_proven(kind: &Kind) -> bool {
    KUBEFLOW.contains(&kind)
}

/// Errors come first.
pub fn problems(kind: &Kind, object: Node) -> Vec<Diagnostic> {
    let (drafts, mut problems) = (ROLES.map(|role| Draft::new(object, role)), Vec::new());
    // A client's driver runs in the operator's pod, of which weir knows nothing.
    let is_client = drafts[0].at("mode").value == "client";
    for &(id, kinds, _, find, _) in CHECKS.iter().filter(|check| check.1.contains(&kind)) {
        drafts.iter().for_each(find);
        for mut found in drafts.iter().flat_map(|it| it.found.take()) {
            found.id = Some(id);
            if !is_proven(kind) || (is_client && kinds != SCHEDULES) {
                found.severity = Severity::Warning;
            }
            problems.push(found);
        }
    }
    let sorted = problems.into_iter().sorted_by_key(|it| it.severity);
    sorted.unique_by(|it| (it.id, it.field.clone())).collect()
}
