//! Checks of the autoscaler's keys, which count only while it is on.

use super::draft::{Draft, quoted};
use super::table::*;
use crate::policy::core::diagnostic::Diagnostic;
use crate::policy::flink::model::effective::Entry;
use crate::policy::flink::model::options::Type;
use crate::policy::flink::model::{periods, values};
use crate::policy::flink::{Version, kinds};

#[rustfmt::skip]
pub const CHECKS: &[Check] = &[
    Validation.check("autoscaler-enabled", BOTH, Once(switch), "`job.autoscaler.enabled` is true or false"),
    Validation.check("autoscaler-scale-down", BOTH, Once(scale_down_factor), "Autoscaler: `scale-down.max-factor` is 0 or more"),
    Validation.check("autoscaler-scale-up", BOTH, Once(scale_up_factor), "Autoscaler: `scale-up.max-factor` is 0 or more"),
    Validation.check("autoscaler-boundary", BOTH, Once(boundary), "Autoscaler: `target.utilization.boundary` is 0 or more"),
    Validation.check("autoscaler-target", BOTH, Once(target), "Autoscaler: the target utilization is 0 or more, and from 1.11 at most 1"),
    Validation.check("autoscaler-max", BOTH, Once(max_utilization), "Autoscaler: `utilization.max` is from the target to 1").since(11),
    Validation.check("autoscaler-min", BOTH, Once(min_utilization), "Autoscaler: `utilization.min` is from 0 to the target").since(11),
    Validation.check("autoscaler-coefficient", BOTH, Once(coefficient), "Autoscaler: `observed-scalability.coefficient-min` is from 0.01 to 1").since(12),
    Validation.check("autoscaler-periods", BOTH, Once(excluded_periods), "Autoscaler: `excluded.periods` can be read").since(8),
];

/// An option's name, and the one that it had while the autoscaler was part of the operator.
macro_rules! names {
    ($end:literal) => {
        &[
            concat!("job.autoscaler.", $end),
            concat!("kubernetes.operator.job.autoscaler.", $end),
        ]
    };
}

type Names = &'static [&'static str];

const ENABLED: Names = names!("enabled");
const OLD_TARGET: Names = names!("target.utilization");
const TARGET: Names = &[
    "job.autoscaler.utilization.target",
    "kubernetes.operator.job.autoscaler.utilization.target",
    OLD_TARGET[1],
    OLD_TARGET[0],
];
const RENAMED_TARGET: Version = Version(1, 11);

/// The operator leaves a session job's keys alone until its cluster exists.
fn is_checked(draft: &Draft<'_>) -> bool {
    draft.written.kind == kinds::DEPLOYMENT || draft.written.cluster().is_some()
}

fn option<'a>(draft: &Draft<'a>, names: Names) -> Option<Entry<'a>> {
    (is_checked(draft) && draft.config.boolean(ENABLED)?).then(|| draft.config.option(names))?
}

fn within(draft: &Draft<'_>, names: Names, min: f64, max: f64) -> Option<Diagnostic> {
    let entry = option(draft, names)?;
    let Some(number) = values::number(entry.value) else {
        return Some(draft.malformed(entry, Type::NUMBER));
    };
    (number < min || number > max).then(|| {
        let fix = if max.is_finite() {
            format!("use a number from {min} to {max}")
        } else {
            format!("use {min} or more")
        };
        draft.at_key(
            entry.key,
            format!("{} is out of range", quoted(entry.key, entry.value)),
            fix,
        )
    })
}

fn switch(draft: &Draft<'_>) -> Option<Diagnostic> {
    is_checked(draft).then(|| draft.unless_typed(ENABLED, Type::BOOLEAN))?
}

fn scale_down_factor(draft: &Draft<'_>) -> Option<Diagnostic> {
    within(draft, names!("scale-down.max-factor"), 0.0, f64::INFINITY)
}

fn scale_up_factor(draft: &Draft<'_>) -> Option<Diagnostic> {
    within(draft, names!("scale-up.max-factor"), 0.0, f64::INFINITY)
}

fn boundary(draft: &Draft<'_>) -> Option<Diagnostic> {
    within(
        draft,
        names!("target.utilization.boundary"),
        0.0,
        f64::INFINITY,
    )
}

fn target(draft: &Draft<'_>) -> Option<Diagnostic> {
    if draft.config.release() < RENAMED_TARGET {
        within(draft, OLD_TARGET, 0.0, f64::INFINITY)
    } else {
        within(draft, TARGET, 0.0, 1.0)
    }
}

/// `None` if the target itself is at fault.
fn valid_target(draft: &Draft<'_>) -> Option<f64> {
    let target = option(draft, TARGET).map_or(Some(0.7), |entry| values::number(entry.value));
    target.filter(|target| (0.0..=1.0).contains(target))
}

fn max_utilization(draft: &Draft<'_>) -> Option<Diagnostic> {
    within(
        draft,
        names!("utilization.max"),
        valid_target(draft).unwrap_or(0.0),
        1.0,
    )
}

fn min_utilization(draft: &Draft<'_>) -> Option<Diagnostic> {
    within(
        draft,
        names!("utilization.min"),
        0.0,
        valid_target(draft).unwrap_or(1.0),
    )
}

fn coefficient(draft: &Draft<'_>) -> Option<Diagnostic> {
    within(
        draft,
        names!("observed-scalability.coefficient-min"),
        0.01,
        1.0,
    )
}

fn excluded_periods(draft: &Draft<'_>) -> Option<Diagnostic> {
    let entry = option(draft, names!("excluded.periods"))?;
    (!periods::may_be_valid(entry.value)).then(|| {
        let fix = "use a range within a day (9:30-10:50), a Quartz cron expression (* * 14-16 ? * 2-6), or one of each joined by &&";
        draft.at_key(entry.key, "the autoscaler cannot read these periods", fix)
    })
}
