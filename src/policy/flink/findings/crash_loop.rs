//! `crash-loop`: a JobManager whose container keeps dying (FLINK-41375).

use jiff::Timestamp;

use crate::policy::core::annotations;
use crate::policy::core::diagnostic::{Diagnostic, Severity};
use crate::policy::core::rule_id::RuleId;
use crate::policy::flink::kinds;
use crate::policy::guards::findings::pod::{Container, Pod, State};
use crate::policy::guards::findings::{Assessment, Evidence, Finding, later};
use crate::policy::guards::not_running::deaths::Death;
use crate::policy::guards::not_running::{CRASH_LOOP, pods};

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
    let mut live = Vec::from_iter(pods.iter().filter(|pod| pod.is_live_leader()));
    // Of several loops, always the same one is told of.
    live.sort_by_key(|pod| (pod.began_at, &pod.name));
    let mut containers = live
        .iter()
        .flat_map(|pod| pod.containers.iter().map(move |container| (pod, container)));
    if let Some(assessment) =
        containers.find_map(|(pod, container)| looping(evidence, pod, container))
    {
        return assessment;
    }
    // A replaced pod has no history, but the annotation remembers.
    let deployment = super::resource(evidence.workload);
    let note = deployment.annotation(annotations::CRASH_LOOP);
    if note.is_none() && !evidence.history.raised.contains(&CRASH_LOOP) {
        return Assessment::default();
    }
    // The report outlasts the gap between two pods, but not a suspended job.
    let all = live.iter().flat_map(|pod| {
        pod.containers
            .iter()
            .map(up_since)
            .chain(pod.containers.is_empty().then_some(Timestamp::MAX))
    });
    let calm_since = all.max().or(evidence.history.no_pod_since);
    let ends_at = calm_since.map(|since| later(since, evidence.config.reconciler.stable()));
    if ends_at.is_none_or(|end| end <= evidence.now) {
        return Assessment::default();
    }
    let mut found = Diagnostic::new(
        CRASH_LOOP,
        Severity::Warning,
        "The JobManager was in a crash loop, and has not yet stayed up since",
    );
    found.fixes.extend(
        note.map(|note| format!("Wait, if you have acted on the report: \"{note}\"").into()),
    );
    Assessment {
        found: vec![found],
        ..Assessment::unknown()
    }
    .until(ends_at)
}

/// Since when it has been up, or cleanly done. Readiness is no guide: the pod has no readiness probe.
fn up_since(container: &Container) -> Timestamp {
    match (container.state, container.exit.as_deref()) {
        (State::Running { since: Some(since) }, _) => since,
        (_, Some(exit)) if exit.is_clean() => exit.finished_at.unwrap_or_default(),
        _ => Timestamp::MAX,
    }
}

/// Its problem holds no pod name, count or time, so it stays the same for as long as the cause does.
fn looping(evidence: &Evidence<'_>, pod: &Pod, container: &Container) -> Option<Assessment> {
    let (death, stable) = (
        Death::of(pod, container)?,
        evidence.config.reconciler.stable(),
    );
    let had_recovered = death.at.duration_since(death.run_started_at) >= stable;
    let ends_at = later(up_since(container), stable);
    if ends_at <= evidence.now
        || (container.state != State::BackingOff && (death.times < 2 || had_recovered))
    {
        return None;
    }
    let init = if container.init { "init " } else { "" };
    let what = format!(
        "JobManager {init}container {} keeps dying: {}",
        container.name,
        pods::ending(&death.exit)
    );
    let found = pods::with_remedy(
        Diagnostic::new(CRASH_LOOP, Severity::Error, what),
        evidence,
        &death,
    );
    Some(Assessment::raise(found, death.id).until(Some(ends_at)))
}
