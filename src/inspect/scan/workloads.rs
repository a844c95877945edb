//! Reads the Flink and Spark resources and their pods, and finds what is wrong with each.

use std::collections::{HashMap, HashSet};

use jiff::Timestamp;
use k8s_openapi::api::core::v1;

use super::flink;
use super::reader::{Reader, built_in};
use super::report::Report;
use super::stored::{Key, Stored};
use crate::cluster::objects::{self, Extent};
use crate::facts::Gatherer;
use crate::policy::core::json::Node;
use crate::policy::core::rule_id::RuleId;
use crate::policy::engine::config::Config;
use crate::policy::findings::kind::WorkloadKind;
use crate::policy::findings::not_running::{self, Evidence};
use crate::policy::findings::pod::Pod;
use crate::policy::findings::progress::Phase;
use crate::policy::findings::{Finding, History, Severity, stored_spec, stuck_delete};
use crate::policy::flink::GROUP;

const MAX_LABEL_BYTES: usize = 63;

pub struct Survey<'a> {
    pub reader: &'a Reader,
    pub gatherer: &'a Gatherer,
    pub config: &'a Config,
    pub namespace: Option<&'a str>,
    /// Only these objects, as JSON, and not all that can be listed.
    pub only: Option<&'a [(WorkloadKind, String)]>,
    /// `only` has a session job whose cluster is known not to exist.
    pub cluster_is_missing: bool,
    /// For each API group whose operator is known not to run, why.
    pub absent_operators: HashMap<&'static str, String>,
}

impl Survey<'_> {
    /// Returns the namespaces that have a workload.
    pub async fn run(&self, report: &mut Report) -> HashSet<String> {
        if self.reader.versions(GROUP).next().is_none() && self.only.is_none() {
            report.skip(
                "Flink resources",
                "the Flink operator's CRDs are not installed",
            );
        }
        // FlinkDeployments come first, since session jobs are judged with their clusters.
        let mut clusters = self.cluster_is_missing.then(HashMap::new);
        let (mut broken, mut namespaces) = (HashSet::new(), HashSet::new());
        for &kind in WorkloadKind::ALL {
            let Some(mut workloads) = self.read(kind, clusters.as_ref(), report).await else {
                continue;
            };
            self.add_pods(kind, &mut workloads, report).await;
            if kind == WorkloadKind::FlinkDeployment {
                report.flink_deployments = Some(workloads.len());
                flink::check(
                    self.reader,
                    self.gatherer,
                    self.namespace,
                    self.config,
                    &mut workloads,
                    report,
                )
                .await;
                let specs = workloads
                    .iter_mut()
                    .map(|it| (it.key(), std::mem::take(&mut it.as_cluster)));
                clusters = Some(HashMap::from_iter(specs));
                let is_down = |it: &&Stored| {
                    it.findings.iter().any(is_outage) && it.progress.phase != Phase::RolledBack
                };
                broken.extend(workloads.iter().filter(is_down).map(Stored::key));
            } else {
                report.other_resources += workloads.len();
            }
            for mut workload in workloads {
                if kind != WorkloadKind::FlinkDeployment {
                    let finding = self.examine(&workload, clusters.as_ref(), &broken);
                    workload.findings.extend(finding);
                }
                namespaces.insert(workload.subject.namespace.clone());
                self.report(workload, report);
            }
        }
        namespaces
    }

    async fn read(
        &self,
        kind: WorkloadKind,
        clusters: Option<&HashMap<Key, String>>,
        report: &mut Report,
    ) -> Option<Vec<Stored>> {
        let keep = |object: Node<'_>, extent: Extent| {
            (extent == Extent::Whole).then(|| Stored::read(kind, object, clusters, self.config))
        };
        if let Some(only) = self.only {
            let wanted = only.iter().filter(|(given, _)| *given == kind);
            let read =
                Vec::from_iter(wanted.filter_map(|(_, json)| objects::read(json, keep).flatten()));
            return Some(read).filter(|read| !read.is_empty());
        }
        let mut found = Vec::new();
        // Not every resource of a group is served in each of its versions.
        for resource in self.reader.resources(kind) {
            let listed = self.reader.list(resource, self.namespace, None, keep).await;
            let what = match kind.group() {
                GROUP => format!("{}s", kind.name()),
                group => format!("{}s of {group}", kind.name()),
            };
            found = report.need_for_workloads(what, listed)?;
            if !found.is_empty() {
                break;
            }
        }
        Some(found)
    }

    /// One list for each kind, however many workloads and namespaces there are.
    async fn add_pods(&self, kind: WorkloadKind, workloads: &mut [Stored], report: &mut Report) {
        let Some((selector, label)) = kind.pod_labels().filter(|_| !workloads.is_empty()) else {
            return;
        };
        let selector = match &*workloads {
            [one] if one.subject.name.len() <= MAX_LABEL_BYTES => {
                format!("{selector},{label}={}", one.subject.name)
            }
            _ => format!("{selector},{label}"),
        };
        let keep = |pod: Node<'_>, _| Some((Pod::owner_of(pod, label), Pod::read(pod)));
        let listed = self
            .reader
            .list(built_in::<v1::Pod>(), self.namespace, Some(&selector), keep);
        let Some(listed) =
            report.need_for_workloads("crash loops and pods that cannot start", listed.await)
        else {
            return;
        };
        let mut pods = flink::by_owner(listed);
        for workload in workloads {
            workload.pods = Some(pods.remove(&workload.key()).unwrap_or_default());
        }
    }

    /// For every kind but FlinkDeployment, which has the reconciler's checks.
    fn examine(
        &self,
        workload: &Stored,
        clusters: Option<&HashMap<Key, String>>,
        broken: &HashSet<Key>,
    ) -> Option<Finding> {
        let (now, progress) = (Timestamp::now(), &workload.progress);
        let evidence = Evidence {
            kind: workload.kind,
            namespace: &workload.subject.namespace,
            name: &workload.subject.name,
            progress,
            pods: workload.pods.as_deref().unwrap_or_default(),
            history: History::default(),
            stable: self.config.reconciler.stable(),
        };
        if progress.deletion.is_some() {
            return stuck_delete::held_by_finalizers(progress, self.config, now).finding;
        }
        match workload.cluster.as_ref().zip(clusters) {
            // The cluster's own finding gives the cause.
            Some((cluster, _)) if broken.contains(cluster) && progress.phase != Phase::Failed => {
                None
            }
            Some((cluster, all))
                if !all.contains_key(cluster) && !self.reader.is_too_deep(cluster) =>
            {
                not_running::no_cluster(&evidence, &cluster.1, now)
            }
            _ if progress.phase == Phase::EndedInFailure && self.only.is_none() => None,
            _ => not_running::examine(&evidence, now).finding,
        }
    }

    /// Leaves out what would give one cause a second finding.
    fn report(&self, workload: Stored, report: &mut Report) {
        let Stored {
            kind,
            subject,
            progress,
            mut findings,
            mut spec_problems,
            ..
        } = workload;
        if findings
            .iter()
            .any(|finding| finding.remedy.contains("-Xmx"))
            && self.only.is_none()
        {
            spec_problems.retain(|problem| !problem.what.contains("-Xmx"));
        }
        let rejections = ["ValidationException", "IllegalConfigurationException"];
        let is_rejection = |it: &Finding| {
            it.rule == RuleId::NotRunning.name()
                && rejections.iter().any(|name| it.problem.contains(name))
        };
        if self.only.is_none() && findings.iter().any(is_rejection) {
            match spec_problems
                .iter()
                .any(|problem| problem.severity == Severity::Error)
            {
                true => findings.retain(|finding| !is_rejection(finding)),
                false => spec_problems.clear(),
            }
        }
        findings.extend(stored_spec::invalid_spec(&spec_problems));
        for mut finding in findings {
            let awaits_operator = finding.rule == RuleId::StuckDelete.name()
                || (progress.phase == Phase::Passing && finding.points_to_operator());
            if let Some(why) = self
                .absent_operators
                .get(kind.group())
                .filter(|_| awaits_operator)
            {
                finding.problem += &format!(". The operator is gone: {why}");
            }
            report.push(&subject, finding);
        }
    }
}

fn is_outage(finding: &Finding) -> bool {
    let rules = [RuleId::NotRunning, RuleId::CrashLoop].map(RuleId::name);
    finding.severity == Severity::Error && rules.contains(&finding.rule)
}
