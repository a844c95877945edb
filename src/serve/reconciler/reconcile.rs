//! One FlinkDeployment: observe, decide, apply.

use std::sync::Arc;

use jiff::Timestamp;
use kube::runtime::controller::Action;
use tokio::{sync::Mutex, time::Instant};

use super::annotate::{self, Revision};
use super::context::{Context, Reconciliation};
use super::{blockers, events, scheduler};
use crate::cluster::annotations::room_for_annotations;
use crate::cluster::objects::Extent;
use crate::cluster::watch::{Slim, Summary};
use crate::policy::core::json::Node;
use crate::policy::findings::{Facts, History, checks_with_events, history::Changes};
use crate::policy::findings::{kind::WorkloadKind, progress::Progress};
use crate::policy::flink::FlinkDeployment;

/// A FlinkDeployment in the controller's store.
#[derive(Clone)]
pub struct Tracked {
    deployment: Arc<FlinkDeployment>,
    progress: Arc<Progress>,
    extent: Extent,
    seen_at: Instant,
    room: usize,
    state: Arc<Mutex<State>>,
}

/// What this leader has learnt and done. All of it can be lost: the next one works it out again.
#[derive(Default)]
struct State {
    changes: Changes,
    scheduler: scheduler::State,
    blockers: blockers::State,
    reports: events::Reports,
    annotations: annotate::State,
}

impl Summary for Tracked {
    fn read(object: Node<'_>, extent: Extent) -> Self {
        Self {
            deployment: Arc::new(FlinkDeployment::read(object)),
            progress: Progress::read(WorkloadKind::FlinkDeployment, object).into(),
            extent,
            seen_at: Instant::now(),
            room: room_for_annotations(object),
            state: Arc::default(),
        }
    }
}

impl Tracked {
    /// The state passes from version to version, and so ends when the store drops the object.
    pub fn inherit(&mut self, previous: Option<&Self>) {
        let new = &self.deployment;
        match previous.filter(|old| old.deployment.uid == new.uid && old.extent == self.extent) {
            Some(previous) => self.state = previous.state.clone(),
            None if self.extent == Extent::Whole => {}
            None => tracing::warn!(
                namespace = new.namespace,
                name = new.name,
                "skipping a FlinkDeployment that is nested too deeply to read"
            ),
        }
        // During a new list the store holds both versions.
        if let Some(previous) = previous.filter(|old| old.deployment == self.deployment) {
            self.deployment = previous.deployment.clone();
        }
    }
}

pub async fn reconcile(object: &Slim<Tracked>, context: &Arc<Context>) -> Action {
    let (tracked, deployment) = (&object.summary, &object.summary.deployment);
    let config = &context.parts.config.borrow().clone();
    let exempt = &config.registration.exempt_namespaces;
    if exempt.contains(&deployment.namespace) || tracked.extent != Extent::Whole {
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
    let (pods, progress) = (pods.as_deref(), &*tracked.progress);
    let changes = &mut state.changes;
    changes.observe(deployment.generation, progress, pods, now);
    state.scheduler.observe(run, pods.unwrap_or_default());
    state.blockers.observe(run);

    // Decide.
    let blockers = state.blockers.known(run);
    for check in checks_with_events() {
        let facts = Facts {
            deployment,
            progress,
            config,
            pods,
            blockers: blockers.as_ref(),
            history: History {
                note: state.reports.note(check),
                deaths: &deaths,
                changes: state.changes,
                last_blocked_at: state.blockers.last_blocked_at,
            },
        };
        let assessment = (!run.is_off(check.rule)).then(|| (check.assess)(&facts, now));
        let assessment = assessment.unwrap_or_default();
        state.reports.update(run, check, assessment);
    }
    let mut annotations = state.scheduler.annotations(run);
    annotations.extend(state.reports.annotations());

    // Apply.
    state.reports.publish(run).await;
    let base = Revision {
        version: object.meta.resource_version.as_deref().unwrap_or_default(),
        seen_at: tracked.seen_at,
        room: tracked.room,
    };
    state.annotations.write(run, base, annotations).await;
    match run.requeue_at {
        Some(time) => Action::requeue(time.saturating_duration_since(Instant::now())),
        None => Action::await_change(),
    }
}
