//! What is wrong or at risk in a cluster. It only reads.

mod certificates;
pub(super) mod installation;

pub(super) mod operators;

use anyhow::ensure;
use itertools::Itertools;
use kube::api::ListParams;
use serde_json::{Value, json};

use super::{Access, Report, Subject, Survey, examine::Examined};
use crate::cluster::{objects, request};
use crate::policy::core::{
    Diagnostic, Fix, Mode, Settings, Severity, ShellCommand, error_if, text::counted, warning,
};
use crate::policy::engine::catalog::{FINDINGS, RULES};
use crate::policy::flink::{findings::stored_spec::INVALID_SPEC, kinds};
use crate::policy::guards::{
    findings::{forgotten_override, workload::Phase},
    not_running,
};
use crate::render::{Page, words};

const SPEC_PROBLEMS_SHOWN: usize = 3;

/// Writes the page, and gives the same as JSON.
pub async fn scan(access: Access, page: &mut Page) -> anyhow::Result<(Value, Report)> {
    let report = Report::default();
    let (mut survey, installation) = Survey::start(access, &report).await?;
    survey.report = report;
    let (access, report) = (&survey.access, &survey.report);
    let mut doubt = None;
    if let Some(name) = survey.namespace() {
        match request(objects::get(
            &access.gatherer.client,
            &objects::resource("", "v1", "namespaces"),
            None,
            name,
        ))
        .await
        {
            Ok(found) => ensure!(found.is_some(), "namespace {name} does not exist"),
            Err(why) => doubt = Some(why),
        }
    }
    if survey
        .versions(kinds::DEPLOYMENT.group, kinds::DEPLOYMENT.plural)
        .is_empty()
    {
        report.skip(
            "Flink resources",
            "the Flink operator's CRDs are not installed",
            None,
        );
    }
    let (all, ..) = tokio::join!(
        survey.stored(),
        installation.check(access, report),
        configured_overrides(&survey)
    );
    let examined = survey.examine(&all, true).await;
    // An empty list is also what a misspelt namespace gives.
    if let Some(why) = doubt.filter(|_| examined.is_empty()) {
        report.skip("whether the namespace exists", why, Some(Severity::Error));
    }
    operators::check(&survey);
    trials(&survey, &examined);
    let deployments = examined
        .iter()
        .filter(|it| it.workload.profile.kind == kinds::DEPLOYMENT)
        .count();
    let mut scanned = counted(deployments, "FlinkDeployment");
    if examined.len() > deployments {
        scanned += &format!(
            " and {}",
            counted(examined.len() - deployments, "other resource")
        );
    }

    let mut report = survey.report;
    let findings = report.findings.get_mut();
    findings.extend(examined.into_iter().flat_map(summary));
    findings.sort_by_cached_key(|(subject, finding)| {
        let place = FINDINGS.iter().position(|it| it.rule == finding.rule);
        (
            finding.severity,
            place.unwrap_or(usize::MAX),
            finding.rule,
            subject.clone(),
        )
    });
    findings.dedup();
    for (subject, finding) in &*findings {
        page.section(&format!("{}  {subject}", finding.rule));
        page.finding(2, finding);
    }
    let count = counted(findings.len(), "finding");
    report.write_unchecked(page);
    let scope = survey
        .access
        .namespace
        .map_or("all namespaces".into(), |name| format!("namespace {name}"));
    page.section(&format!("Scanned {scanned} in {scope}: {count}."));
    // The FlinkDeployments come first.
    let fields = json!({"flinkDeployments": all[0].objects.as_ref().and(Some(deployments))});
    Ok((report.to_json(fields), report))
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
        let mut folded = error_if(is_refused, what).under(first.rule);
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
fn trials(survey: &Survey, examined: &[Examined]) {
    let config = &survey.config;
    let on_trial = |namespace| {
        RULES
            .iter()
            .map(|it| it.id)
            .filter(|rule| config.mode(rule, namespace) == Mode::Warn)
            .join(", ")
    };
    let general = survey
        .namespace()
        .map_or_else(|| on_trial(""), |_| String::new());
    let namespaces = examined
        .iter()
        .map(|it| &*it.subject.namespace)
        .chain(survey.namespace())
        .unique();
    let own = namespaces
        .filter(|name| config.guards(name))
        .map(|name| ("Namespace", name, on_trial(name)))
        .filter(|it| it.2 != general);
    for (kind, name, rules) in own
        .chain([("ValidatingWebhookConfiguration", "weir", general.clone())])
        .filter(|it| !it.2.is_empty())
    {
        let what = format!(
            "A trial is still on. These rules are in warn mode, and refuse nothing: {rules}"
        );
        let fix = Fix::run(
            "Set their modes to enforce, once you have read what they would refuse",
            ShellCommand::new("weir audit --would-refuse --since 7d"),
        );
        survey.report.add(
            &Subject::new(kind, "", name),
            warning(what).fix(fix).under("trial"),
        );
    }
}

async fn configured_overrides(survey: &Survey) {
    for custom in &survey.config.stale_status.resources {
        let (plural, group) = (&*custom.resource, &*custom.group);
        let keep = |json: &str| {
            let object = objects::read(json);
            let [kind, namespace, name] = ["kind", "metadata.namespace", "metadata.name"]
                .map(|path| object.node().text(path));
            let found = forgotten_override::find(plural, group, object.node(), &survey.config)?;
            Some((
                Subject::new(kind, namespace, name),
                found.under(forgotten_override::FINDING.rule),
            ))
        };
        let found = survey
            .list(group, plural, ListParams::default(), keep)
            .await;
        let found = survey
            .report
            .need(format!("overrides on {plural}.{group}"), found, None);
        survey
            .report
            .findings
            .lock()
            .extend(found.unwrap_or_default());
    }
}
