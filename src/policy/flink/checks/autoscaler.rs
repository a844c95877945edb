//! Checks of the autoscaler's keys, which count only while it is on.

use std::{ops::RangeInclusive, time::Duration};

use super::*;
use crate::policy::flink::model::periods;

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
        Validation.check(concat!("autoscaler-", $id), concat!("Autoscaler: `", $end, "` is ", $words), Once(|draft| {
            within(draft, names!($end), $range)$(.filter(|_| is_on(draft, names!($feature))))?
        })).of(BOTH)
    };
}

#[rustfmt::skip]
pub const CHECKS: &[Check] = &[
    Validation.check("autoscaler-enabled", "`job.autoscaler.enabled` is true or false", Once(|draft| {
        draft.unless_typed(ENABLED, Type::BOOLEAN).filter(|_| draft.has_cluster())
    })).of(BOTH),
    range!("scale-down", "scale-down.max-factor", NOT_NEGATIVE, "0 or more"),
    range!("scale-up", "scale-up.max-factor", NOT_NEGATIVE, "0 or more"),
    range!("boundary", "target.utilization.boundary", NOT_NEGATIVE, "0 or more"),
    range!("gc", "memory.gc-pressure.threshold", SHARE, "0 to 1").since(16),
    range!("heap", "memory.heap-usage.threshold", SHARE, "0 to 1").since(16),
    range!("effectiveness", "scaling.effectiveness.threshold", SHARE, "0 to 1", "scaling.effectiveness.detection.enabled").since(16),
    range!("overhead", "memory.tuning.overhead", SHARE, "0 to 1", "memory.tuning.enabled").since(16),
    Validation.check("autoscaler-coefficient", "Autoscaler: `observed-scalability.coefficient-min` is 0.01 to 1", Once(|draft| {
        // Operator 1.16 minds it only while its feature is on.
        let is_lenient = draft.is_proven && draft.config.release() >= Version(1, 16);
        within(draft, names!("observed-scalability.coefficient-min"), 0.01..=1.0)
            .filter(|_| !is_lenient || is_on(draft, names!("observed-scalability.enabled")))
    })).of(BOTH).since(12),
    Validation.check("autoscaler-target", "Autoscaler: the target utilization is 0 to 1", Once(|draft| {
        match draft.config.release() < Version(1, 11) {
            true => within(draft, OLD_TARGET, NOT_NEGATIVE),
            false => within(draft, TARGET, SHARE),
        }
    })).of(BOTH),
    Validation.check("autoscaler-max", "Autoscaler: `utilization.max` is from the target to 1", Once(|draft| {
        within(draft, names!("utilization.max"), valid_target(draft).unwrap_or(0.0)..=1.0)
    })).of(BOTH).since(11),
    Validation.check("autoscaler-min", "Autoscaler: `utilization.min` is from 0 to the target", Once(|draft| {
        within(draft, names!("utilization.min"), 0.0..=valid_target(draft).unwrap_or(1.0))
    })).of(BOTH).since(11),
    Validation.check("autoscaler-window", "Autoscaler: `metrics.window` is at least the reconcile interval", Once(|draft| {
        let Entry { key, value } = option(draft, names!("metrics.window"))?;
        // The operator's own default is a minute, and its chart sets 15 seconds.
        let default = Duration::from_secs(if draft.is_proven { 60 } else { 15 });
        let interval = draft.config.duration(&["kubernetes.operator.reconcile.interval"]).unwrap_or(default);
        let what = "it is shorter than the operator's reconcile interval, so the job would never scale";
        (values::duration(value)? < interval)
            .then(|| draft.at_key(key, what, format!("use {}s or more", interval.as_secs_f64().ceil())))
    })).of(BOTH).since(16),
    Validation.check("autoscaler-periods", "Autoscaler: `excluded.periods` can be read", Once(|draft| {
        let Entry { key, value } = option(draft, names!("excluded.periods"))?;
        let fix = "use a range within a day (9:30-10:50), a Quartz cron expression (* * 14-16 ? * 2-6), or one of each joined by &&";
        (!periods::may_be_valid(value)).then(|| draft.at_key(key, "the autoscaler cannot read these periods", fix))
    })).of(BOTH).since(8),
];

const NOT_NEGATIVE: RangeInclusive<f64> = 0.0..=f64::INFINITY;
const SHARE: RangeInclusive<f64> = 0.0..=1.0;

const ENABLED: &[&str] = names!("enabled");
const OLD_TARGET: &[&str] = names!("target.utilization");
const NEW_TARGET: &[&str] = names!("utilization.target");
const TARGET: &[&str] = &[NEW_TARGET[0], NEW_TARGET[1], OLD_TARGET[1], OLD_TARGET[0]];

fn is_on(draft: &Draft, switch: &[&str]) -> bool {
    draft.config.boolean(switch) == Some(true)
}

fn option<'a>(draft: &Draft<'a>, names: &[&'a str]) -> Option<Entry<'a>> {
    (draft.has_cluster() && is_on(draft, ENABLED)).then(|| draft.config.option(names))?
}

fn within(draft: &Draft, names: &[&str], range: RangeInclusive<f64>) -> Option<Diagnostic> {
    let (Entry { key, value }, (min, max)) = (option(draft, names)?, range.into_inner());
    let fix = match values::number(value) {
        None => return Some(draft.malformed(key, Type::NUMBER)),
        Some(number) if !(number < min || number > max) => return None,
        _ if max.is_finite() => format!("use a number from {min} to {max}"),
        _ => format!("use {min} or more"),
    };
    Some(draft.at_value(key, "{} is out of range", fix))
}

/// `None` if the target itself is at fault.
fn valid_target(draft: &Draft) -> Option<f64> {
    let target = option(draft, TARGET).map_or(Some(0.7), |it| values::number(it.value));
    target.filter(|it| SHARE.contains(it))
}
