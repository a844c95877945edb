//! Gathers the facts about each FlinkDeployment, and runs the checks that the reconciler runs.

use std::collections::HashMap;
use std::time::Duration;

use futures::{StreamExt, stream};
use jiff::Timestamp;
use k8s_openapi::api::core::v1;
use tokio::time::Instant;

use super::reader::{Reader, built_in};
use super::report::{Report, Subject};
use crate::cluster::objects::Extent;
use crate::cluster::resources;
use crate::facts::Gatherer;
use crate::jobmanager::{Target, Unknown};
use crate::policy::config::Config;
use crate::policy::facts::JobManagerAnswer;
use crate::policy::findings::pod::{self, Pod};
use crate::policy::findings::stuck_delete::asks_job_manager;
use crate::policy::findings::{CHECKS, Facts, History};
use crate::policy::operators::flink::deletion::{Blockers, Switches};
use crate::policy::operators::flink::scheduler::Observation;
use crate::policy::operators::flink::{self, FlinkDeployment, Operator, RecordedSpec, SessionJob};

const PROBE_TIMEOUT: Duration = Duration::from_secs(10);
const PROBES_AT_ONCE: usize = 16;

/// A FlinkDeployment and what belongs to it. A list that failed is `None`.
struct Workload {
    deployment: FlinkDeployment,
    pods: Option<Vec<Pod>>,
    session_jobs: Option<Vec<SessionJob>>,
}

pub async fn check(
    reader: &Reader,
    gatherer: &Gatherer,
    namespace: Option<&str>,
    config: &Config,
    report: &mut Report,
) {
    if reader.versions(flink::GROUP).next().is_none() {
        report.flink_deployments = Some(0);
        return report.skip(
            "Flink resources",
            "the Flink operator's CRDs are not installed",
        );
    }
    let Some(workloads) = list(reader, namespace, report).await else {
        return;
    };
    report.flink_deployments = Some(workloads.len());
    let operator = &config.flink_operator;
    let probes = stream::iter(workloads).map(|workload| async {
        let answers = tokio::join!(
            workload.jobs(gatherer, operator),
            workload.scheduler(gatherer, operator)
        );
        (workload, answers)
    });
    let mut probes = probes.buffer_unordered(PROBES_AT_ONCE);
    while let Some((mut workload, (answer, scheduler))) = probes.next().await {
        let deployment = &mut workload.deployment;
        let subject = Subject::new("FlinkDeployment", &deployment.namespace, &deployment.name);
        let mut skip = |is_forbidden, why: &str| match is_forbidden {
            true => report.skip(format!("the JobManagers in {}", subject.namespace), why),
            false => report.skip(format!("the JobManager of {subject}"), why),
        };
        if let Some(why) = answer.failure() {
            skip(matches!(answer, JobManagerAnswer::Forbidden(_)), why);
        }
        match scheduler {
            Ok(Some(observed)) => deployment.observed = Some(observed),
            Ok(None) | Err(Unknown::NoJob) => {}
            Err(why) => skip(matches!(why, Unknown::Forbidden(_)), &why.to_string()),
        }
        if deployment.last_reconciled == RecordedSpec::Unreadable {
            let why = "its lastReconciledSpec cannot be read, so weir went by its spec";
            report.skip(format!("the deployed spec of {subject}"), why);
        }
        let find = |jobs| Blockers::find(Switches::of(deployment, operator), jobs, answer.jobs());
        let blockers = workload.session_jobs.as_deref().map(find);
        let facts = Facts {
            deployment,
            config,
            pods: workload.pods.as_deref(),
            blockers: blockers.as_ref(),
            history: History::default(),
        };
        for check in CHECKS {
            if let Some(finding) = (check.assess)(&facts, Timestamp::now()).finding {
                report.push(&subject, finding);
            }
        }
    }
}

/// Three lists, however many workloads and namespaces there are.
async fn list(
    reader: &Reader,
    namespace: Option<&str>,
    report: &mut Report,
) -> Option<Vec<Workload>> {
    let deployments = reader.list(
        resources::flink_deployments(),
        namespace,
        None,
        |object, extent| (extent == Extent::Whole).then(|| FlinkDeployment::read(object)),
    );
    let deployments = report.need("FlinkDeployments", deployments.await)?;

    let pods = reader.list(
        built_in::<v1::Pod>(),
        namespace,
        Some(pod::SELECTOR),
        |pod, _| Some((Pod::deployment_of(pod), Pod::read(pod))),
    );
    let mut pods = report.need("crash loops", pods.await).map(by_deployment);

    let jobs = reader.list(
        resources::flink_session_jobs(),
        namespace,
        None,
        |object, _| {
            let (namespace, job) = (object.at("metadata.namespace"), SessionJob::read(object));
            Some(((namespace.as_string()?, job.cluster.clone()), job))
        },
    );
    let mut jobs = report
        .need("stuck and blocked deletes", jobs.await)
        .map(by_deployment);

    let workloads = deployments.into_iter().map(|deployment| {
        let key = (deployment.namespace.clone(), deployment.name.clone());
        Workload {
            pods: pods
                .as_mut()
                .map(|pods| pods.remove(&key).unwrap_or_default()),
            session_jobs: jobs
                .as_mut()
                .map(|jobs| jobs.remove(&key).unwrap_or_default()),
            deployment,
        }
    });
    Some(workloads.collect())
}

fn by_deployment<T>(items: Vec<((String, String), T)>) -> HashMap<(String, String), Vec<T>> {
    let mut groups = HashMap::<_, Vec<T>>::new();
    for (deployment, item) in items {
        groups.entry(deployment).or_default().push(item);
    }
    groups
}

impl Workload {
    async fn jobs(&self, gatherer: &Gatherer, operator: &Operator) -> JobManagerAnswer {
        if !asks_job_manager(&self.deployment, operator) {
            return JobManagerAnswer::NotAsked;
        }
        let deadline = Instant::now() + PROBE_TIMEOUT;
        gatherer
            .ask_job_manager(&self.deployment, operator, deadline)
            .await
    }

    /// Asks only where the answer could be a finding.
    async fn scheduler(
        &self,
        gatherer: &Gatherer,
        operator: &Operator,
    ) -> Result<Option<Observation>, Unknown> {
        let (deployment, spec) = (&self.deployment, &self.deployment.spec);
        let runs = deployment.ready || self.pods.iter().flatten().any(|pod| pod.start().is_some());
        let is_seen = deployment.setup(spec, operator).operator_sees_adaptive();
        if !runs || is_seen || spec.standalone || deployment.deleted_at.is_some() {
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
}
