//! Looks at what holds a terminating session cluster, for as long as it stays.

use std::time::Duration;

use jiff::{SignedDuration, Timestamp};
use tokio::time::Instant;

use super::Context;
use super::cache::Memory;
use super::lanes::Lane;
use super::pass::Pass;
use super::report::{Finding, Kind, Report};
use crate::policy::facts::JobQuery;
use crate::policy::findings::pod::digest;
use crate::policy::findings::stuck_delete::{note, waited_for};
use crate::policy::operators::flink::FlinkDeployment;
use crate::policy::operators::flink::deletion::{Blockers, Switches};
use crate::policy::rules::RuleId;

const KIND: Kind = Kind {
    rule: RuleId::StuckDelete,
    reason: "DeletionStuck",
    gauge: |context| &context.metrics.stuck_deletes,
    report: |memory| &mut memory.stuck_delete.report,
};

#[derive(Default)]
pub struct State {
    looks: u32,
    looked_at: Option<Instant>,
    note: Option<String>,
    report: Option<Box<Report>>,
}

enum Sight {
    Blocked(String),
    Free,
    /// What was seen before still stands.
    Unclear,
}

pub fn reconcile(pass: &mut Pass, state: &mut State) {
    let (context, settings) = (pass.context, pass.settings());
    let waited_for = |span| waited_for(&pass.resource.deployment, span);
    // `kubectl delete -f` and Helm reach a cluster a moment before its session jobs.
    let first_look = waited_for(SignedDuration::from_secs(settings.quiet_seconds.into()));
    let is_overdue = waited_for(settings.stuck_after()).is_some_and(|at| at <= Timestamp::now());
    if pass.is_off(RuleId::StuckDelete)
        || !first_look.is_some_and(|at| pass.has_come(pass.instant_of(at)))
    {
        *state = State::default();
        return;
    }
    // No watch tells when a job ends, so weir looks again, less and less often.
    let pause = 2_u32
        .saturating_pow(state.looks)
        .min(settings.stuck_after_seconds)
        .max(1);
    let pause = Duration::from_secs(pause.into());
    if state.looked_at.is_none_or(|at| pass.has_come(at + pause)) {
        let cluster = pass.resource.deployment.clone();
        pass.start(Lane::Blockers, async move {
            let sight = look(context, &cluster, is_overdue).await;
            move |memory: &mut Memory| {
                let state = &mut memory.stuck_delete;
                state.looks = state.looks.saturating_add(1);
                state.looked_at = Some(Instant::now());
                match sight {
                    Sight::Blocked(note) => state.note = Some(note),
                    Sight::Free => (state.note, state.report) = (None, None),
                    Sight::Unclear => {}
                }
            }
        });
    }
    if let Some(note) = state.note.clone() {
        let finding = Finding {
            occurrence: digest(&note),
            note,
            happened_at: None,
        };
        Report::raise(&mut state.report, &KIND, context, finding).tell(pass);
    }
}

async fn look(context: &Context, cluster: &FlinkDeployment, is_overdue: bool) -> Sight {
    let parts = &context.parts;
    let switches = Switches::of(cluster, &parts.config.flink_operator);
    if !switches.session_jobs {
        return Sight::Free;
    }
    let (query, deadline) = (
        JobQuery::all(cluster, switches.unmanaged_jobs),
        Instant::now() + Duration::from_secs(40),
    );
    let running = parts
        .gatherer
        .running_jobs(&query, &parts.config.flink_operator, deadline)
        .await;
    if let Some(why) = &running.list_failure {
        context.write_trouble.report(why);
        return Sight::Unclear;
    }
    let blockers = Blockers::find(switches, &running.session_jobs, running.job_manager.jobs());
    match note(cluster, &blockers, is_overdue) {
        Some(note) => Sight::Blocked(note),
        None if running.job_manager.failure().is_none() => Sight::Free,
        None => Sight::Unclear,
    }
}
