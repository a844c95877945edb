//! What is wrong or at risk in a cluster. It only reads.

mod certificates;
pub(super) mod installation;
mod operator_config;
pub(super) mod operators;

use anyhow::ensure;
use itertools::Itertools;
use k8s_openapi::api::core::v1::Namespace;
use kube::api::{ApiResource, ListParams};
use serde_json::json;

use super::report::{Report, Subject};
use super::survey::{Access, Examined, Survey};
use crate::cluster::objects;
use crate::policy::core::diagnostic::{Diagnostic, Fix, Severity, ShellCommand};
use crate::policy::core::text::counted;
use crate::policy::engine::config::Mode;
use crate::policy::engine::findings::FINDINGS;
use crate::policy::flink::findings::stored_spec::INVALID_SPEC;
use crate::policy::flink::kinds;
use crate::policy::guards::findings::forgotten_override;
use crate::policy::guards::findings::workload::{Phase, word};
use crate::policy::guards::not_running;
use crate::render::{Page, words};

const SPEC_PROBLEMS_SHOWN: usize = 3;

pub struct Scan {
    pub report: Report,
    /// How many were scanned, if they could be listed.
    pub flink_deployments: Option<usize>,
    other_resources: usize,
}

/// Scans `namespace`, or all of them.
pub async fn scan(access: &Access, namespace: Option<&str>) -> anyhow::Result<Scan> {
    let (survey, installation) = Survey::start(access, namespace).await?;
    let mut doubt = None;
    if let Some(name) = namespace {
        match access
            .gatherer
            .get(&[ApiResource::erase::<Namespace>(&())], None, name)
            .await
        {
            Ok(found) => ensure!(found.is_some(), "namespace {name} does not exist"),
            Err(why) => doubt = Some(why),
        }
    }
    for (what, why) in installation.unchecked {
        survey.skip(what, why, None);
    }
    if survey.versions(kinds::DEPLOYMENT).is_empty() {
        survey.skip(
            "Flink resources",
            "the Flink operator's CRDs are not installed",
            None,
        );
    }
    let all = survey.list().await;
    let examined = survey.examine(&all, true).await;
    // An empty list is also what a misspelt namespace gives.
    if let Some(why) = doubt.filter(|_| examined.is_empty()) {
        survey.skip("whether the namespace exists", why, Severity::Error);
    }
    let deployments = examined
        .iter()
        .filter(|it| it.workload.profile.kind == kinds::DEPLOYMENT)
        .count();
    let other_resources = examined.len() - deployments;

    let mut findings = installation.findings;
    findings.extend(operators::check(&survey, installation.config.is_some()));
    findings.extend(trials(&survey, &examined));
    findings.extend(configured_overrides(&survey).await);
    findings.extend(examined.into_iter().flat_map(summary));
    findings.sort_by_cached_key(|(subject, finding)| {
        let place = FINDINGS
            .iter()
            .position(|listed| listed.rule == finding.rule);
        (
            finding.severity,
            place.unwrap_or(usize::MAX),
            finding.rule,
            subject.clone(),
        )
    });
    findings.dedup();
    let mut report = survey.report.take();
    report.findings = findings;
    let is_listed = all
        .iter()
        .any(|it| it.profile.kind == kinds::DEPLOYMENT && it.objects.is_some());
    Ok(Scan {
        report,
        flink_deployments: is_listed.then_some(deployments),
        other_resources,
    })
}

/// Leaves out what piles up, and what would give one cause a second finding. A spec's problems become one.
fn summary(examined: Examined) -> Vec<(Subject, Diagnostic)> {
    let Examined {
        subject,
        workload,
        found,
        ..
    } = examined;
    let (mut problems, mut found): (Vec<_>, Vec<_>) = found
        .into_iter()
        .partition(|it| it.rule == INVALID_SPEC.rule);
    let is_refused = problems.iter().any(|it| it.severity == Severity::Error);
    if workload.progress.phase == Phase::EndedInFailure
        || (workload.progress.is_rejected && is_refused)
    {
        found.retain(|it| it.rule != not_running::FINDING.rule);
    } else if workload.progress.is_rejected && workload.should_run() {
        problems.clear();
    }
    // A finding's remedy has named an -Xmx that is its role's alone.
    let places = workload
        .progress
        .sizing
        .each_ref()
        .map(|sizing| Some(sizing.max_heap.as_ref()?.place));
    if places[0] != places[1] {
        let named = Vec::from_iter(
            found
                .iter()
                .filter_map(|it| it.id)
                .filter(|id| places.contains(&Some(id))),
        );
        problems.retain(|it| {
            !named
                .iter()
                .any(|place| it.field.as_ref().is_some_and(|field| field.contains(place)))
        });
    }
    if let Some(first) = problems
        .first()
        .filter(|_| workload.profile.kind != kinds::SNAPSHOT)
    {
        let verdict = if is_refused {
            "The operator cannot deploy this spec"
        } else {
            "This spec is likely to fail, or is partly ignored"
        };
        let shown = problems.iter().take(SPEC_PROBLEMS_SHOWN);
        let what = format!(
            "{verdict}. {}",
            shown.clone().map(words::problem).join(". ")
        );
        let mut folded = Diagnostic::new(first.rule, first.severity, what);
        folded.fixes.extend(workload.edit_elsewhere.map(Fix::from));
        for problem in shown {
            let field = problem.field.as_deref().unwrap_or("the spec");
            folded.fixes.extend(problem.fixes.iter().map(|fix| Fix {
                text: format!("For {field}, {}", fix.text),
                ..fix.clone()
            }));
        }
        if problems.len() > SPEC_PROBLEMS_SHOWN {
            folded = folded.fix(format!(
                "weir explain lists {} more",
                problems.len() - SPEC_PROBLEMS_SHOWN
            ));
        }
        found.push(folded);
    }
    Vec::from_iter(found.into_iter().map(|it| (subject.clone(), it)))
}

/// A rule in `warn` mode refuses nothing. That is meant for a trial, and is easily left on.
fn trials(survey: &Survey<'_>, examined: &[Examined]) -> Vec<(Subject, Diagnostic)> {
    let config = &survey.config;
    let on_trial = |namespace| {
        let rules = config.rules().map(|rule| rule.declaration().id);
        rules
            .filter(|rule| config.mode(*rule, namespace) == Mode::Warn)
            .join(", ")
    };
    let general = survey
        .namespace
        .map_or_else(|| on_trial(""), |_| String::new());
    let namespaces = examined
        .iter()
        .map(|it| &*it.subject.namespace)
        .chain(survey.namespace)
        .unique();
    let guarded = namespaces
        .filter(|name| config.guards(name))
        .map(|name| (Subject::new("Namespace", "", name), on_trial(name)));
    let mut trials = Vec::from_iter(guarded.filter(|(_, rules)| *rules != general));
    trials.push((
        Subject::new("ValidatingWebhookConfiguration", "", "weir"),
        general,
    ));
    let found = trials
        .into_iter()
        .filter(|(_, rules)| !rules.is_empty())
        .map(|(subject, rules)| {
            let what = format!(
                "A trial is still on. These rules are in warn mode, and refuse nothing: {rules}"
            );
            let read = ShellCommand::new("weir audit --would-refuse --since 7d");
            let fix = Fix::run(
                "Set their modes to enforce, once you have read what they would refuse",
                read,
            );
            (
                subject,
                Diagnostic::new("trial", Severity::Warning, what).fix(fix),
            )
        });
    found.collect()
}

async fn configured_overrides(survey: &Survey<'_>) -> Vec<(Subject, Diagnostic)> {
    let mut found = Vec::new();
    for custom in &survey.config.stale_status.resources {
        let (plural, group) = (&*custom.resource, &*custom.group);
        let keep = |json: &str| {
            objects::read(json, |object, _| {
                let [kind, namespace, name] =
                    ["kind", "metadata.namespace", "metadata.name"].map(|path| word(object, path));
                Some((
                    Subject {
                        namespace,
                        kind,
                        name,
                    },
                    forgotten_override::find(plural, group, object)?,
                ))
            })?
        };
        let versions = survey.served.versions(group, plural);
        match survey
            .gatherer
            .list(&versions, survey.namespace, ListParams::default(), keep)
            .await
        {
            Ok(listed) => found.extend(listed),
            Err(why) => survey.skip(format!("overrides on {plural}.{group}"), why, None),
        }
    }
    found
}

impl Scan {
    pub fn to_json(&self) -> String {
        self.report
            .to_json(json!({"flinkDeployments": self.flink_deployments}))
    }

    pub fn to_text(&self, namespace: Option<&str>, mut page: Page) -> String {
        for (subject, finding) in &self.report.findings {
            page.section(&format!("{}  {subject}", finding.rule));
            page.finding(2, finding);
        }
        self.report.write_unchecked(&mut page);
        let scope = namespace.map_or("all namespaces".into(), |name| format!("namespace {name}"));
        let mut scanned = counted(self.flink_deployments.unwrap_or(0), "FlinkDeployment");
        if self.other_resources > 0 {
            scanned += &format!(" and {}", counted(self.other_resources, "other resource"));
        }
        page.section(&format!(
            "Scanned {scanned} in {scope}: {}.",
            counted(self.report.findings.len(), "finding")
        ));
        page.into_text()
    }
}
