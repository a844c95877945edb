//! Gathers the further facts about each FlinkDeployment, and runs the checks that the reconciler runs.

use std::collections::HashMap;
use std::time::Duration;

use futures::{StreamExt, stream};
use jiff::{SignedDuration, Timestamp};
use tokio::time::Instant;

use super::reader::Reader;
use super::report::Report;
use super::stored::{Key, Stored};
use crate::cluster::resources;
use crate::facts::Gatherer;
use crate::jobmanager::{Target, Unknown};
use crate::policy::core::rule_id::RuleId;
use crate::policy::engine::config::Config;
use crate::policy::findings::pod::Pod;
use crate::policy::findings::progress::Phase;
use crate::policy::findings::stuck_delete::asks_job_manager;
use crate::policy::findings::{CHECKS, Facts, History, Severity, not_running};
use crate::policy::flink::scheduler::Observation;
use crate::policy::flink::session::deletion::{Blockers, Switches};
use crate::policy::flink::session::running::JobManagerAnswer;
use crate::policy::flink::{FlinkDeployment, Operator, RecordedSpec, SessionJob};

const PROBE_TIMEOUT: Duration = Duration::from_secs(10);
const PROBES_AT_ONCE: usize = 16;
/// The reconciler renews the Event of a finding that lasts at least this often.
const EVENT_RENEWAL: SignedDuration = SignedDuration::from_mins(21);

/// Adds to each workload's findings.
pub async fn check(
    reader: &Reader,
    gatherer: &Gatherer,
    namespace: Option<&str>,
    config: &Config,
    workloads: &mut [Stored],
    report: &mut Report,
) {
    let mut deployments = workloads.iter().filter_map(|it| it.deployment.as_ref());
    let session_jobs = match deployments.any(|it| it.is_session_cluster()) {
        true => session_jobs(reader, namespace, report).await,
        false => None,
    };
    let operator = &config.flink_operator;
    let probes = stream::iter(workloads.iter_mut()).map(|workload| async move {
        let deployment = workload.deployment.as_deref()?;
        let pods = workload.pods.as_deref().unwrap_or_default();
        let answers = tokio::join!(
            jobs(deployment, gatherer, operator),
            scheduler(deployment, pods, gatherer, operator)
        );
        Some((workload, answers))
    });
    let mut probes = probes.buffer_unordered(PROBES_AT_ONCE);
    while let Some(probed) = probes.next().await {
        let Some((workload, (answer, scheduler))) = probed else {
            continue;
        };
        let (key, subject) = (workload.key(), &workload.subject);
        let Some(deployment) = workload.deployment.as_deref_mut() else {
            continue;
        };
        let mut skip = |is_forbidden, why: &str, hides| match is_forbidden {
            true => report.skip_workload(
                format!("the JobManagers in {}", subject.namespace),
                why,
                hides,
            ),
            false => report.skip_workload(format!("the JobManager of {subject}"), why, hides),
        };
        if let Some(why) = answer.failure() {
            skip(
                matches!(answer, JobManagerAnswer::Forbidden(_)),
                why,
                match deployment.deleted_at {
                    Some(_) => Severity::Error,
                    None => Severity::Note,
                },
            );
        }
        match scheduler {
            Ok(Some(observed)) => deployment.observed = Some(observed),
            Ok(None) | Err(Unknown::NoJob) => {}
            Err(why) => skip(
                matches!(why, Unknown::Forbidden(_)),
                &why.to_string(),
                Severity::Warning,
            ),
        }
        if deployment.last_reconciled == RecordedSpec::Unreadable {
            let why = "its lastReconciledSpec cannot be read, so weir went by its spec";
            report.skip_workload(
                format!("the deployed spec of {subject}"),
                why,
                Severity::Warning,
            );
        }
        let jobs = session_jobs
            .as_ref()
            .map(|all| all.get(&key).map_or(&[][..], Vec::as_slice));
        let find = |jobs| Blockers::find(Switches::of(deployment, operator), jobs, answer.jobs());
        let blockers = jobs.map(find);
        let facts = Facts {
            deployment,
            progress: &workload.progress,
            config,
            pods: workload.pods.as_deref(),
            blockers: blockers.as_ref(),
            history: History::default(),
        };
        let found = CHECKS
            .iter()
            .filter_map(|check| (check.assess)(&facts, Timestamp::now()).finding);
        workload.findings.extend(found);
    }
    drop(probes);
    add_reported_loops(reader, namespace, workloads, report).await;
}

async fn session_jobs(
    reader: &Reader,
    namespace: Option<&str>,
    report: &mut Report,
) -> Option<HashMap<Key, Vec<SessionJob>>> {
    let jobs = reader.list(
        resources::flink_session_jobs(),
        namespace,
        None,
        |object, _| {
            let (namespace, job) = (object.at("metadata.namespace"), SessionJob::read(object));
            Some(((namespace.as_string()?, job.cluster.clone()), job))
        },
    );
    report
        .need_for_workloads("stuck and blocked deletes", jobs.await)
        .map(by_owner)
}

/// Flink deletes a dead TaskManager's pod at once, so only the reconciler's Event tells of such a loop.
async fn add_reported_loops(
    reader: &Reader,
    namespace: Option<&str>,
    workloads: &mut [Stored],
    report: &mut Report,
) {
    if workloads.is_empty() {
        return;
    }
    let events = reader.events(namespace, not_running::EVENT_REASON).await;
    let events = report
        .need("deaths of pods that are gone", events)
        .unwrap_or_default();
    let by_uid: HashMap<_, _> = events
        .iter()
        .map(|event| (event.involved_object.uid.as_ref(), event))
        .collect();
    for workload in workloads {
        let (progress, uid) = (
            &workload.progress,
            workload.deployment.as_ref().map(|it| &it.uid),
        );
        let rules = [RuleId::NotRunning, RuleId::CrashLoop].map(RuleId::name);
        let is_explained = workload
            .findings
            .iter()
            .any(|finding| rules.contains(&finding.rule));
        if is_explained || progress.phase == Phase::Idle || progress.deletion.is_some() {
            continue;
        }
        let standing = by_uid.get(&uid).filter(|event| {
            let renewed_at = event.last_timestamp.as_ref();
            renewed_at.is_some_and(|at| Timestamp::now().duration_since(at.0) < EVENT_RENEWAL)
        });
        let note = standing.and_then(|event| event.message.as_deref());
        workload
            .findings
            .extend(note.and_then(not_running::reported_loop));
    }
}

pub fn by_owner<T>(items: Vec<(Key, T)>) -> HashMap<Key, Vec<T>> {
    let mut groups = HashMap::<_, Vec<T>>::new();
    for (owner, item) in items {
        groups.entry(owner).or_default().push(item);
    }
    groups
}

async fn jobs(
    deployment: &FlinkDeployment,
    gatherer: &Gatherer,
    operator: &Operator,
) -> JobManagerAnswer {
    if !asks_job_manager(deployment, operator) {
        return JobManagerAnswer::NotAsked;
    }
    let deadline = Instant::now() + PROBE_TIMEOUT;
    gatherer
        .ask_job_manager(deployment, operator, deadline)
        .await
}

/// Asks only where the answer could be a finding.
async fn scheduler(
    deployment: &FlinkDeployment,
    pods: &[Pod],
    gatherer: &Gatherer,
    operator: &Operator,
) -> Result<Option<Observation>, Unknown> {
    let spec = &deployment.spec;
    let runs = deployment.ready || pods.iter().any(|pod| pod.start().is_some());
    let is_seen = deployment.setup(spec, operator).operator_sees_adaptive();
    if !runs || is_seen || spec.is_standalone() || deployment.deleted_at.is_some() {
        return Ok(None);
    }
    let (target, is_session) = (
        Target::of(deployment, operator),
        deployment.is_session_cluster(),
    );
    let name = gatherer
        .job_managers
        .scheduler(&target, is_session, PROBE_TIMEOUT);
    Ok(Observation::new(name.await?, deployment, operator))
}
