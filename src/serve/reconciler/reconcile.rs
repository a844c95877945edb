//! One FlinkDeployment: observe, decide, apply.

use std::sync::Arc;

use jiff::Timestamp;
use kube::{api::ObjectMeta, runtime::controller::Action};
use tokio::{sync::Mutex, time::Instant};

use super::{
    annotate, blockers,
    context::{Context, Reconciliation},
    events, scheduler,
};
use crate::cluster::{
    annotations::room_for_annotations,
    watch::{Slim, Summary},
};
use crate::policy::core::{Node, annotations::CRASH_LOOP};
use crate::policy::engine::findings;
use crate::policy::flink::findings::{DEPLOYMENT, crash_loop, resource};
use crate::policy::guards::findings::{
    Assessment, Evidence,
    history::History,
    workload::{Audience, Workload},
};

/// A FlinkDeployment in the controller's store.
#[derive(Clone)]
pub struct Tracked {
    workload: Arc<Workload>,
    is_whole: bool,
    base: annotate::Base,
    state: Arc<Mutex<State>>,
}

/// What this leader has learnt and done. All of it can be lost: the next one works it out again.
#[derive(Default)]
struct State {
    history: History,
    scheduler: scheduler::State,
    blockers: blockers::State,
    reports: events::Reports,
    annotations: annotate::State,
}

impl Summary for Tracked {
    fn read(object: Node, is_whole: bool) -> Self {
        let mut workload = Workload::read(&DEPLOYMENT, object, Audience::Anyone);
        let whole = resource(&workload);
        // Only a job's last savepoint needs all its configuration.
        if whole.deleted_at.is_none() || whole.is_session_cluster() {
            workload.progress.model = None;
            workload.progress.model = Some(Arc::new(Arc::unwrap_or_clone(whole).slim()));
        }
        Self {
            workload: workload.into(),
            is_whole,
            base: annotate::Base {
                seen_at: Instant::now(),
                room: room_for_annotations(object),
            },
            state: Arc::default(),
        }
    }
}

/// The state passes from version to version, and so ends when the store drops the object.
pub fn inherit(object: &mut Slim<Tracked>, previous: Option<&Slim<Tracked>>) {
    let (
        new,
        ObjectMeta {
            namespace, name, ..
        },
    ) = (&mut object.summary, &object.meta);
    let identity = |it: &Tracked| (resource(&it.workload).uid.clone(), it.is_whole);
    if let Some(old) = previous.filter(|old| identity(&old.summary) == identity(new)) {
        new.state = old.summary.state.clone();
        // During a new list the store holds both versions.
        if old.meta == object.meta {
            new.workload = old.summary.workload.clone();
        }
    } else if !new.is_whole {
        tracing::warn!(
            namespace,
            name,
            "skipping a FlinkDeployment that is nested too deeply to read"
        );
    }
}

pub async fn reconcile(object: &Slim<Tracked>, context: &Arc<Context>) -> Action {
    let (tracked, workload) = (&object.summary, &*object.summary.workload);
    let deployment = &resource(workload);
    let config = &context.parts.config.borrow().clone();
    let exempt = &config.registration.exempt_namespaces;
    if exempt.contains(&deployment.namespace) || !tracked.is_whole {
        return Action::await_change();
    }
    let state = &mut *tracked.state.lock().await;
    let run = &mut Reconciliation {
        context,
        config,
        deployment,
        requeue_at: None,
    };

    // Observe.
    let now = Timestamp::now();
    let pods = context.pods.lock().of(&run.key());
    let deaths = context.pods.lock().deaths.of(&run.key());
    let pods = pods.as_deref();
    state.scheduler.observe(run, pods.unwrap_or_default());
    state.blockers.observe(run);
    state.history.observe(workload, pods, deaths, now);
    state.history.raised = state.reports.raised();
    state.history.last_blocked_at = state.blockers.last_blocked_at;

    // Decide.
    let (history, facts) = (&state.history, &state.blockers.facts(run));
    for (finding, assessment) in findings::assess(Evidence {
        workload,
        object: None,
        pods,
        history,
        facts,
        config: &**config,
        now,
        found: &[],
    }) {
        if let Some(event) = finding.event.map(|reason| (finding.rule, reason)) {
            let assessment = if run.is_off(event.0) {
                Ok(Assessment::default())
            } else {
                assessment
            };
            state
                .reports
                .update(run, event, &assessment.unwrap_or(Assessment::unknown()));
        }
    }
    let mut annotations = state.scheduler.annotations(run);
    annotations.extend(
        state
            .reports
            .annotation(crash_loop::FINDING.rule)
            .map(|note| (CRASH_LOOP, note)),
    );

    // Apply.
    state.reports.publish(run, &history.deaths).await;
    let version = &object.meta.resource_version;
    state
        .annotations
        .write(run, &tracked.base, version, annotations)
        .await;
    match run.requeue_at {
        Some(time) => Action::requeue(time.saturating_duration_since(Instant::now())),
        None => Action::await_change(),
    }
}
