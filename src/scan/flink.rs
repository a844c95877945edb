//! FlinkDeployments: deletes, crash loops and schedulers.

use std::collections::HashMap;
use std::time::Duration;

use futures::{StreamExt, stream};
use jiff::Timestamp;
use k8s_openapi::api::core::v1;
use serde_json::Value;

use super::reader::{Reader, built_in, text};
use super::report::{Check, Report, Subject};
use crate::jobmanager::{JobManagers, Target, Unknown};
use crate::policy::annotations::CRASH_LOOP;
use crate::policy::config::Config;
use crate::policy::findings::crash_loop::{self, Health};
use crate::policy::findings::pod::{self, Pod};
use crate::policy::findings::stuck_delete;
use crate::policy::json::Document;
use crate::policy::operators::flink::deletion::{Blockers, Switches, drain_command};
use crate::policy::operators::flink::scheduler::{ADAPTIVE, KEY, Observation};
use crate::policy::operators::flink::{self, FlinkDeployment, Job, RecordedSpec, SessionJob};
use crate::policy::rules::adaptive_scheduler::marks;

const PROBE_TIMEOUT: Duration = Duration::from_secs(10);
const PROBES_AT_ONCE: usize = 16;

/// By the namespace and name of their FlinkDeployment.
type Owned<T> = HashMap<(String, String), Vec<T>>;

struct Facts {
    deployment: FlinkDeployment,
    pods: Vec<Pod>,
    /// `None` if they could not be listed.
    session_jobs: Option<Vec<SessionJob>>,
}

pub async fn check(
    reader: &Reader,
    namespace: Option<&str>,
    config: &Config,
    job_managers: &JobManagers,
    report: &mut Report,
) {
    if reader.versions(flink::GROUP).next().is_none() {
        report.flink_deployments = Some(0);
        return report.skip(
            "Flink resources",
            "the Flink operator's CRDs are not installed",
        );
    }
    let Some(all) = gather(reader, namespace, report).await else {
        return;
    };
    report.flink_deployments = Some(all.len());
    let questions = stream::iter(all).map(|facts| async {
        let (jobs, scheduler) = tokio::join!(
            facts.jobs(config, job_managers),
            facts.scheduler(config, job_managers)
        );
        (facts, jobs, scheduler)
    });
    let mut answers = questions.buffer_unordered(PROBES_AT_ONCE);
    while let Some((mut facts, jobs, scheduler)) = answers.next().await {
        let subject = Subject::new(
            "FlinkDeployment",
            &facts.deployment.namespace,
            &facts.deployment.name,
        );
        for unknown in [jobs.as_ref().err(), scheduler.as_ref().err()]
            .into_iter()
            .flatten()
        {
            match unknown {
                Unknown::NoJob => {}
                Unknown::Forbidden(_) => {
                    report.skip(format!("the JobManagers in {}", subject.namespace), unknown)
                }
                _ => report.skip(format!("the JobManager of {subject}"), unknown),
            }
        }
        if let Ok(Some(observed)) = scheduler {
            facts.deployment.observed = Some(observed);
        }
        facts.check_delete(
            &subject,
            jobs.as_deref().unwrap_or_default(),
            config,
            report,
        );
        facts.check_scheduler(&subject, config, report);
        facts.check_crashes(&subject, config, report);
    }
}

async fn gather(
    reader: &Reader,
    namespace: Option<&str>,
    report: &mut Report,
) -> Option<Vec<Facts>> {
    let summary = |object: &Value| Some(FlinkDeployment::from_value(object));
    let deployments = report.need(
        "FlinkDeployments",
        reader
            .list(
                &crate::cluster::resources::flink_deployments(),
                namespace,
                "",
                summary,
            )
            .await,
    )?;
    let owner = |object: &Value, name: &str| {
        (
            text(object, "/metadata/namespace").to_owned(),
            name.to_owned(),
        )
    };

    let pod = |object: &Value| {
        Some((
            owner(object, Pod::deployment_of(object)),
            Pod::from_value(object),
        ))
    };
    let pods = reader
        .list(&built_in::<v1::Pod>(), namespace, pod::SELECTOR, pod)
        .await;
    let mut pods = group(report.need("crash loops", pods).unwrap_or_default());

    let session_job = |object: &Value| {
        let job = SessionJob::read(Document::parse_str(&object.to_string()).ok()?.root());
        Some((owner(object, &job.cluster), job))
    };
    let session_jobs = reader
        .list(
            &crate::cluster::resources::flink_session_jobs(),
            namespace,
            "",
            session_job,
        )
        .await;
    let mut session_jobs = report
        .need("stuck and blocked deletes", session_jobs)
        .map(group);

    let facts = deployments.into_iter().map(|deployment| {
        let key = (deployment.namespace.clone(), deployment.name.clone());
        Facts {
            pods: pods.remove(&key).unwrap_or_default(),
            session_jobs: session_jobs
                .as_mut()
                .map(|jobs| jobs.remove(&key).unwrap_or_default()),
            deployment,
        }
    });
    Some(facts.collect())
}

fn group<T>(owned: Vec<((String, String), T)>) -> Owned<T> {
    let mut groups = Owned::new();
    for (owner, item) in owned {
        groups.entry(owner).or_default().push(item);
    }
    groups
}

impl Facts {
    async fn jobs(&self, config: &Config, job_managers: &JobManagers) -> Result<Vec<Job>, Unknown> {
        let (cluster, operator) = (&self.deployment, &config.flink_operator);
        let may_block =
            stuck_delete::waits_for_jobs(cluster) && Switches::of(cluster, operator).unmanaged_jobs;
        if !may_block || cluster.last_reconciled == RecordedSpec::Absent {
            return Ok(Vec::new());
        }
        job_managers
            .jobs(&Target::of(cluster, operator), PROBE_TIMEOUT)
            .await
    }

    /// Asks only where the answer could be a finding.
    async fn scheduler(
        &self,
        config: &Config,
        job_managers: &JobManagers,
    ) -> Result<Option<Observation>, Unknown> {
        let (deployment, operator) = (&self.deployment, &config.flink_operator);
        let runs = deployment.ready || self.pods.iter().any(|pod| pod.start().is_some());
        let is_seen = deployment
            .setup(&deployment.spec, operator)
            .operator_sees_adaptive();
        if !runs || is_seen || deployment.spec.standalone || deployment.deleted_at.is_some() {
            return Ok(None);
        }
        let target = Target::of(deployment, operator);
        let name = job_managers
            .scheduler(&target, deployment.is_session_cluster(), PROBE_TIMEOUT)
            .await?;
        Ok(Observation::new(name, deployment, operator))
    }

    fn check_delete(&self, subject: &Subject, jobs: &[Job], config: &Config, report: &mut Report) {
        let cluster = &self.deployment;
        let Some(session_jobs) = self
            .session_jobs
            .as_ref()
            .filter(|_| stuck_delete::waits_for_jobs(cluster))
        else {
            return;
        };
        let blockers = Blockers::find(
            Switches::of(cluster, &config.flink_operator),
            session_jobs,
            jobs,
        );
        let drain = drain_command(cluster);
        match stuck_delete::waited_for(cluster, config.reconciler.stuck_after()) {
            Some(_) if !blockers.is_empty() => {
                report.add(
                    Check::StuckDelete,
                    subject,
                    stuck_delete::problem(&blockers),
                    drain,
                );
            }
            Some(overdue_at) if overdue_at <= Timestamp::now() => {
                let remedy = match cluster.last_reconciled {
                    RecordedSpec::Absent => {
                        "It never deployed, which can hang the operator. If no Deployment of that name is left, remove the finalizer by hand."
                    }
                    _ => {
                        "Check that the operator runs and watches this namespace, and read its log."
                    }
                };
                report.add(
                    Check::StuckDelete,
                    subject,
                    "The operator still holds its finalizer, though weir found no job in the way",
                    remedy,
                );
            }
            None if !blockers.is_empty() => {
                let problem = format!("A delete would hang on {}", blockers.describe());
                report.add(
                    Check::BlockedDelete,
                    subject,
                    problem,
                    format!("Nothing while it is in use. Before you delete it: {drain}"),
                );
            }
            _ => {}
        }
    }

    fn check_crashes(&self, subject: &Subject, config: &Config, report: &mut Report) {
        let reported = self.deployment.annotation(CRASH_LOOP);
        match (
            crash_loop::judge(
                &self.pods,
                reported,
                Timestamp::now(),
                config.reconciler.stable(),
            ),
            reported,
        ) {
            (Health::Looping(found), _) => {
                report.add(Check::CrashLoop, subject, found.problem(), found.remedy())
            }
            // A replaced pod has no history, but the reconciler remembers.
            (Health::OnProbation(_), Some(note)) => {
                let (problem, remedy) = note.split_once(". ").unwrap_or((note, ""));
                report.add(
                    Check::CrashLoop,
                    subject,
                    format!("{problem}. It has not yet stayed up since"),
                    remedy,
                );
            }
            _ => {}
        }
    }

    fn check_scheduler(&self, subject: &Subject, config: &Config, report: &mut Report) {
        let marks = marks(&self.deployment, &config.flink_operator);
        if !marks.operator_misses_it || self.deployment.deleted_at.is_some() {
            return;
        }
        let place = if self.deployment.blue_green_child {
            "its FlinkBlueGreenDeployment's template"
        } else {
            "spec.flinkConfiguration"
        };
        let remedy = format!(
            "Set {KEY}: {ADAPTIVE} in {place}. That restarts it, so add it to a change that does so anyway."
        );
        report.add(
            Check::AdaptiveScheduler,
            subject,
            marks.reason.trim_end_matches('.'),
            remedy,
        );
    }
}
