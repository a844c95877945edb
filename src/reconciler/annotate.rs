//! Writes annotations, and only when the resource has been left alone for a while.
//!
//! The operator sends each status three times. A write that lands between two of them gives it a
//! conflict, and leaves its copy of the status out of date (FLINK-33108).

use std::time::Duration;

use kube::Api;
use kube::api::{DynamicObject, Patch, PatchParams};
use serde_json::{Value, json};
use tokio::time::Instant;

use super::Context;
use super::cache::{Key, Memory};
use super::lanes::Lane;
use super::pass::{Pass, Retry};
use crate::policy::annotations::{ADAPTIVE_SCHEDULER, ADAPTIVE_SCHEDULER_REASON, CRASH_LOOP};
use crate::policy::decision::Verdict;
use crate::policy::rules::RuleId;

/// A resource that is never quiet is annotated after this many quiet periods.
const PATIENCE: u32 = 10;

/// Annotations and their values. `None` removes one, and those that are not listed stay as they are.
pub type Wanted = Vec<(&'static str, Option<String>)>;

#[derive(Default)]
pub struct State {
    wanted_since: Option<Instant>,
    /// The version that the last patch was based on. The watch has yet to show a later one.
    patched: Option<String>,
    retry: Retry,
}

pub fn reconcile(pass: &mut Pass, state: &mut State, wanted: Wanted) {
    let resource = pass.resource;
    let differs = |(name, value): &(&str, Option<String>)| {
        resource.deployment.annotation(name) != value.as_deref()
    };
    if !wanted.iter().any(differs) {
        *state = State::default();
        return;
    }
    if state.patched.as_ref() == Some(&resource.version) || !state.retry.is_due(pass) {
        return;
    }
    let quiet = Duration::from_secs(pass.settings().quiet_seconds.into());
    let wanted_since = *state.wanted_since.get_or_insert_with(Instant::now);
    let is_quiet = pass.has_come(resource.seen_at + quiet);
    if !is_quiet && !pass.has_come(wanted_since + quiet * PATIENCE) {
        return;
    }
    let changes: Wanted = wanted
        .iter()
        .filter(|each| differs(each))
        .cloned()
        .collect();
    let annotations: Value = changes.iter().cloned().collect();
    let mut metadata = json!({"uid": resource.deployment.uid, "annotations": annotations});
    if is_quiet {
        // Makes sure that it still is.
        metadata["resourceVersion"] = resource.version.as_str().into();
    }
    let (context, key, version) = (pass.context, pass.key.clone(), resource.version.clone());
    pass.start(Lane::Patch, async move {
        let written = context.attempt(patch(context, &key, metadata)).await;
        if written == Some(true) {
            audit(context, &key, &wanted, &changes);
        }
        move |memory: &mut Memory| {
            let state = &mut memory.annotate;
            state.retry.record(written.is_some());
            state.patched = written.map(|_| version);
            state.wanted_since.take_if(|_| written == Some(true));
        }
    });
}

/// False if the resource has changed or gone in the meantime, which the watch will show.
async fn patch(context: &Context, key: &Key, metadata: Value) -> kube::Result<bool> {
    let client = context.parts.client.clone();
    let api = Api::<DynamicObject>::namespaced_with(
        client,
        key.namespace(),
        &crate::cluster::resources::flink_deployments(),
    );
    let params = PatchParams {
        field_manager: Some("weir".into()),
        ..PatchParams::default()
    };
    let is_guarded = metadata.get("resourceVersion").is_some();
    let patch = Patch::Merge(json!({"metadata": metadata}));
    match api.patch_metadata(key.name(), &params, &patch).await {
        Ok(_) => Ok(true),
        Err(kube::Error::Api(status))
            if status.code == 404 || (status.code == 409 && is_guarded) =>
        {
            Ok(false)
        }
        Err(error) => Err(error),
    }
}

fn audit(context: &Context, key: &Key, wanted: &Wanted, changes: &Wanted) {
    if changes.contains(&(CRASH_LOOP, None)) {
        context.audit(
            key,
            RuleId::CrashLoop,
            Verdict::Allowed,
            "the report of a crash loop is withdrawn",
        );
    }
    let value = |name| {
        wanted
            .iter()
            .find(|(other, _)| *other == name)?
            .1
            .as_deref()
    };
    if changes.iter().any(|(name, _)| *name != CRASH_LOOP)
        && let (Some(mark), Some(reason)) =
            (value(ADAPTIVE_SCHEDULER), value(ADAPTIVE_SCHEDULER_REASON))
    {
        let message = format!("marked {ADAPTIVE_SCHEDULER}={mark}: {reason}");
        context.audit(key, RuleId::AdaptiveScheduler, Verdict::Patched, &message);
    }
}
