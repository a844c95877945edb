//! `crash-loop`: a JobManager whose container keeps dying (FLINK-41375).

use super::*;
use crate::policy::core::annotations;
use crate::policy::guards::not_running::pods::with_remedy;

pub const FINDING: Finding = Finding {
    rule: CRASH_LOOP,
    kinds: &[kinds::DEPLOYMENT],
    event: Some("JobManagerCrashLoop"),
    assess,
};

fn assess(evidence: &Evidence) -> Assessed {
    let stable_at = |time| later(time, evidence.stable());
    // Of several loops, always the same one is told of.
    let live = evidence
        .live(Role::Leader)
        .sorted_by_key(|pod| (pod.began_at, &pod.name));
    for death in live.clone().flat_map(|pod| &pod.deaths) {
        let loops =
            death.backs_off || (death.times >= 2 && death.at < stable_at(death.run_started_at));
        let ends_at = death.restarted_at.map(stable_at);
        if loops && ends_at.is_none_or(|end| evidence.now < end) {
            // It holds no pod name, count or time, so it stays the same for as long as the cause does.
            let init = if death.is_init { "init " } else { "" };
            let found = error(format!(
                "JobManager {init}container {} keeps dying: {}",
                death.container,
                death.ending()
            ));
            return Ok(
                Assessment::raise(with_remedy(found, evidence, death), death.id).until(ends_at),
            );
        }
    }
    if evidence.pods.is_none() {
        return Ok(Assessment::unknown());
    }
    // A replaced pod has no history, but the annotation remembers.
    let deployment = resource(evidence);
    let note = deployment.annotation(annotations::CRASH_LOOP);
    let was_reported = note.is_some() || evidence.history.raised.contains(&CRASH_LOOP);
    // The report outlasts the gap between two pods, but not a suspended job.
    let changes_at = live
        .map(|pod| pod.up_since)
        .max()
        .or(evidence.history.no_pod_since)
        .map(stable_at);
    if !was_reported || changes_at <= Some(evidence.now) {
        return report(None);
    }
    let mut found = warning("The JobManager was in a crash loop, and has not yet stayed up since");
    found.fixes.extend(
        note.map(|note| format!("Wait, if you have acted on the report: \"{note}\"").into()),
    );
    Ok(Assessment {
        found: vec![found],
        event: EventAction::Keep,
        changes_at,
    })
}
