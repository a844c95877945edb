//! Checks of the autoscaler's keys, which count only while it is on.

use std::ops::RangeInclusive;
use std::time::Duration;

use super::draft::{Draft, quoted};
use super::table::*;
use crate::policy::core::diagnostic::Diagnostic;
use crate::policy::flink::Version;
use crate::policy::flink::model::effective::Entry;
use crate::policy::flink::model::options::Type;
use crate::policy::flink::model::{periods, values};

/// An option's name, and the one that it had while the autoscaler was part of the operator.
macro_rules! names {
    ($end:literal) => {
        &[
            concat!("job.autoscaler.", $end),
            concat!("kubernetes.operator.job.autoscaler.", $end),
        ]
    };
}

/// A check that one option is in a range, if the `feature` that it belongs to is on.
macro_rules! range {
    ($id:literal, $end:literal, $range:expr, $words:literal $(, $feature:literal)?) => {
        Validation.check(
            $id,
            BOTH,
            Once(|draft| within(draft, names!($end), $range)$(.filter(|_| is_on(draft, names!($feature))))?),
            concat!("Autoscaler: `", $end, "` is ", $words),
        )
    };
}

#[rustfmt::skip]
pub const CHECKS: &[Check] = &[
    Validation.check("autoscaler-enabled", BOTH, Once(switch), "`job.autoscaler.enabled` is true or false"),
    range!("autoscaler-scale-down", "scale-down.max-factor", NOT_NEGATIVE, "0 or more"),
    range!("autoscaler-scale-up", "scale-up.max-factor", NOT_NEGATIVE, "0 or more"),
    range!("autoscaler-boundary", "target.utilization.boundary", NOT_NEGATIVE, "0 or more"),
    range!("autoscaler-gc", "memory.gc-pressure.threshold", SHARE, "0 to 1").since(16),
    range!("autoscaler-heap", "memory.heap-usage.threshold", SHARE, "0 to 1").since(16),
    range!("autoscaler-effectiveness", "scaling.effectiveness.threshold", SHARE, "0 to 1", "scaling.effectiveness.detection.enabled").since(16),
    range!("autoscaler-overhead", "memory.tuning.overhead", SHARE, "0 to 1", "memory.tuning.enabled").since(16),
    Validation.check("autoscaler-coefficient", BOTH, Once(coefficient), "Autoscaler: `observed-scalability.coefficient-min` is 0.01 to 1").since(12),
    Validation.check("autoscaler-target", BOTH, Once(target), "Autoscaler: the target utilization is 0 to 1"),
    Validation.check("autoscaler-max", BOTH, Once(max_utilization), "Autoscaler: `utilization.max` is from the target to 1").since(11),
    Validation.check("autoscaler-min", BOTH, Once(min_utilization), "Autoscaler: `utilization.min` is from 0 to the target").since(11),
    Validation.check("autoscaler-window", BOTH, Once(window), "Autoscaler: `metrics.window` is at least the reconcile interval").since(16),
    Validation.check("autoscaler-periods", BOTH, Once(excluded_periods), "Autoscaler: `excluded.periods` can be read").since(8),
];

const NOT_NEGATIVE: RangeInclusive<f64> = 0.0..=f64::INFINITY;
const SHARE: RangeInclusive<f64> = 0.0..=1.0;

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

fn is_on(draft: &Draft<'_>, switch: Names) -> bool {
    draft.config.boolean(switch) == Some(true)
}

fn option<'a>(draft: &Draft<'a>, names: Names) -> Option<Entry<'a>> {
    if !draft.written.has_cluster() || !is_on(draft, ENABLED) {
        return None;
    }
    draft.config.option(names)
}

fn within(draft: &Draft<'_>, names: Names, range: RangeInclusive<f64>) -> Option<Diagnostic> {
    let (entry, (min, max)) = (option(draft, names)?, range.into_inner());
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
    draft
        .unless_typed(ENABLED, Type::BOOLEAN)
        .filter(|_| draft.written.has_cluster())
}

fn target(draft: &Draft<'_>) -> Option<Diagnostic> {
    if draft.config.release() < RENAMED_TARGET {
        within(draft, OLD_TARGET, NOT_NEGATIVE)
    } else {
        within(draft, TARGET, SHARE)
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
        valid_target(draft).unwrap_or(0.0)..=1.0,
    )
}

fn min_utilization(draft: &Draft<'_>) -> Option<Diagnostic> {
    within(
        draft,
        names!("utilization.min"),
        0.0..=valid_target(draft).unwrap_or(1.0),
    )
}

/// Operator 1.16 minds it only while its feature is on.
fn coefficient(draft: &Draft<'_>) -> Option<Diagnostic> {
    let is_lenient = draft.is_proven && draft.config.release() >= Version(1, 16);
    within(
        draft,
        names!("observed-scalability.coefficient-min"),
        0.01..=1.0,
    )
    .filter(|_| !is_lenient || is_on(draft, names!("observed-scalability.enabled")))
}

fn window(draft: &Draft<'_>) -> Option<Diagnostic> {
    let entry = option(draft, names!("metrics.window"))?;
    // The operator's own default is a minute, and its chart sets 15 seconds.
    let default = Duration::from_secs(if draft.is_proven { 60 } else { 15 });
    let interval = draft
        .config
        .duration(&["kubernetes.operator.reconcile.interval"])
        .unwrap_or(default);
    let what = "it is shorter than the operator's reconcile interval, so the job would never scale";
    (values::duration(entry.value)? < interval).then(|| {
        draft.at_key(
            entry.key,
            what,
            format!("use {}s or more", interval.as_secs_f64().ceil()),
        )
    })
}

fn excluded_periods(draft: &Draft<'_>) -> Option<Diagnostic> {
    let entry = option(draft, names!("excluded.periods"))?;
    (!periods::may_be_valid(entry.value)).then(|| {
        let fix = "use a range within a day (9:30-10:50), a Quartz cron expression (* * 14-16 ? * 2-6), or one of each joined by &&";
        draft.at_key(entry.key, "the autoscaler cannot read these periods", fix)
    })
}
