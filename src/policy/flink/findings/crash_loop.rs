//! `crash-loop`: a JobManager whose container keeps dying (FLINK-41375).

use itertools::Itertools;

use crate::policy::core::annotations;
use crate::policy::core::diagnostic::{Diagnostic, Severity};
use crate::policy::core::rule_id::RuleId;
use crate::policy::flink::kinds;
use crate::policy::guards::findings::{Assessment, Evidence, Finding, later};
use crate::policy::guards::not_running::{CRASH_LOOP, deaths::Death, pods::with_remedy};

pub const FINDING: Finding = Finding {
    rule: CRASH_LOOP,
    kinds: &[kinds::DEPLOYMENT],
    event: Some((RuleId::CrashLoop, "JobManagerCrashLoop")),
    assess: |evidence| Ok(assess(evidence)),
};

fn assess(evidence: &Evidence<'_>) -> Assessment {
    let Some(pods) = evidence.pods else {
        return Assessment::unknown();
    };
    let live = pods.iter().filter(|pod| pod.is_live_leader());
    // Of several loops, always the same one is told of.
    let in_order = live.clone().sorted_by_key(|pod| (pod.began_at, &pod.name));
    if let Some(found) = in_order
        .flat_map(|pod| &pod.deaths)
        .find_map(|death| looping(evidence, death))
    {
        return found;
    }
    // A replaced pod has no history, but the annotation remembers.
    let deployment = super::resource(evidence.workload);
    let note = deployment.annotation(annotations::CRASH_LOOP);
    let was_reported = note.is_some() || evidence.history.raised.contains(&CRASH_LOOP);
    // The report outlasts the gap between two pods, but not a suspended job.
    let calm_since = live
        .map(|pod| pod.up_since)
        .max()
        .or(evidence.history.no_pod_since);
    let ends_at = calm_since.map(|since| later(since, evidence.stable()));
    if !was_reported || ends_at <= Some(evidence.now) {
        return Assessment::default();
    }
    let what = "The JobManager was in a crash loop, and has not yet stayed up since";
    let mut found = Diagnostic::new(CRASH_LOOP, Severity::Warning, what);
    found.fixes.extend(
        note.map(|note| format!("Wait, if you have acted on the report: \"{note}\"").into()),
    );
    Assessment {
        found: vec![found],
        ..Assessment::unknown()
    }
    .until(ends_at)
}

/// Its problem holds no pod name, count or time, so it stays the same for as long as the cause does.
fn looping(evidence: &Evidence<'_>, death: &Death) -> Option<Assessment> {
    let had_recovered = death.at >= later(death.run_started_at, evidence.stable());
    let ends_at = death.restarted_at.map(|at| later(at, evidence.stable()));
    let loops = death.backs_off || (death.times >= 2 && !had_recovered);
    (loops && ends_at.is_none_or(|end| evidence.now < end)).then(|| {
        let init = if death.is_init { "init " } else { "" };
        let what = format!(
            "JobManager {init}container {} keeps dying: {}",
            death.container,
            death.ending()
        );
        let found = Diagnostic::new(CRASH_LOOP, Severity::Error, what);
        Assessment::raise(with_remedy(found, evidence, death), death.id).until(ends_at)
    })
}
