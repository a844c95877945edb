//! Which writes of Apache's specs weir sees, and what an edit does.

use super::{kinds::*, *};

pub const OPERATOR: SparkOperator = SparkOperator {
    kinds: &[APPLICATION],
    status: &status::GUARD,
    // It changes a spec only by writing out its defaults.
    is_routine: |request| request.by_operator && request.old_object.is_set(),
    outcome,
};

pub const SPEC_WRITES: Webhook = spec_writes(&status::GUARD, || SPEC_IS_WRITTEN.into());

fn outcome(review: &Review, _: &Facts, fields: &[String]) -> Outcome {
    let state = review
        .old_object
        .text("status.currentState.currentStateSummary");
    let has_ended = state == "ResourceReleased" || state == "TerminatedWithoutReleaseResources";
    let is_read = fields
        .iter()
        .all(|field| field.starts_with("applicationTolerations"));
    let is_waiting = matches!(state, "Submitted" | "ScheduledToRestart" | "Suspended");
    let (effect, summary) = match () {
        _ if is_read => (Effect::None, "takes the edit with no restart"),
        _ if is_waiting => (Effect::Deferred, "takes the edit when it starts"),
        _ if has_ended || review.resource == CLUSTER.plural => (Effect::None, "ignores this edit"),
        _ => (Effect::Deferred, "ignores this edit until it restarts"),
    };
    let told = (!is_read && !is_waiting && !state.is_empty()).then(|| {
        tell("ignored-edit", review, summary)
            .fix("To apply it now, delete the object, which stops what runs, and create it anew")
    });
    (Prediction::new(effect, summary), told)
}
