//! One object on one screen: its state, what is wrong, what was done to it, and what a restart or a delete would do.

use anyhow::{Context, bail};
use itertools::Itertools;
use jiff::Timestamp;
use serde_json::{Value, json};

use super::{
    Access, Reference, Survey,
    examine::Examined,
    restore::{Source, Traces, has_state, rank},
};
use crate::policy::core::{Diagnostic, Fix, Severity, text};
use crate::policy::flink::findings::{DEPLOYMENT, blocked_delete, stored_spec::INVALID_SPEC};
use crate::policy::guards::not_running::age;
use crate::render::{Page, words};

const RECORDS_SHOWN: usize = 5;
const MAX_RECORD_BYTES: usize = 240;
const PROBLEMS_SHOWN: usize = 8;

/// Writes the page, and gives the same as JSON, and whether anything is wrong or at risk.
pub async fn explain(
    access: Access,
    reference: &Reference,
    page: &mut Page,
) -> anyhow::Result<(Value, bool)> {
    let survey = Survey::of_one(access).await?;
    let Some((profile, object)) = reference.find(&survey).await? else {
        let kind = reference.profiles[0].kind;
        let subject = survey.subject(kind, &reference.name);
        let way_back = has_state(kind).then(|| {
            format!(
                "\nIf it was deleted, this shows where its state is: {}",
                survey.command("weir restore", &subject)
            )
        });
        bail!(
            "namespace {} has no {}{}",
            subject.namespace,
            subject.reference(),
            way_back.unwrap_or_default()
        );
    };
    let (kind, report) = (profile.kind, &survey.report);
    let traces = Traces::gather(&survey, kind, &reference.name, object).await;
    let mut stored = vec![survey.one(profile, &traces.object).await];
    if let Some(cluster) = &traces.cluster {
        stored.push(survey.one(&DEPLOYMENT, cluster).await);
    }
    let (own, clusters): (Vec<_>, Vec<_>) = survey
        .examine(&stored, false)
        .await
        .into_iter()
        .partition(|it| it.subject == traces.subject);
    let Examined {
        subject,
        workload,
        mut found,
        ..
    } = own.into_iter().next().context("it cannot be read")?;
    let [problems, blockers] = [INVALID_SPEC.rule, blocked_delete::FINDING.rule]
        .map(|rule| found.extract_if(.., |it| it.rule == rule).collect_vec());
    // Of a session job's cluster, only what is broken matters here.
    for cluster in clusters {
        let broken = cluster
            .found
            .into_iter()
            .filter(|it| it.severity == Severity::Error && it.rule != INVALID_SPEC.rule);
        broken.for_each(|it| report.add(&cluster.subject, it));
    }
    found
        .into_iter()
        .sorted_by_key(|it| it.severity)
        .for_each(|it| report.add(&subject, it));

    let (now, state) = (Timestamp::now(), &workload.progress.state);
    let dated = |at| format!("since {at:.0} ({})", age(now.duration_since(at)));
    page.write(0, &subject.to_string());
    page.write(
        2,
        &format!(
            "State: {}, {}",
            if state.is_empty() {
                "none from the operator"
            } else {
                state
            },
            dated(workload.since)
        ),
    );
    if let Some(at) = workload.deleted_at {
        page.write(2, &format!("Being deleted {}", dated(at)));
    }

    page.section("What is wrong");
    for (about, finding) in &*report.findings.lock() {
        let place = (*about != subject).then(|| format!(", in its cluster {about}"));
        page.write(2, &format!("{}{}", finding.rule, place.unwrap_or_default()));
        page.finding(4, finding);
    }
    if !report.has(Severity::Note) {
        page.write(2, "Nothing that weir could see.");
    }

    page.section("Problems in the spec");
    for problem in problems.iter().take(PROBLEMS_SHOWN) {
        page.write(
            2,
            &format!("{:?}: {}", problem.severity, words::lines(problem)[0]),
        );
    }
    let is_checked = INVALID_SPEC.kinds.contains(&kind);
    match problems.len() {
        0 if is_checked => page.write(2, "None."),
        0 => page.write(2, "weir does not check the spec of this kind."),
        1..=PROBLEMS_SHOWN => {}
        all => page.write(2, &format!("-o json lists all {all}.")),
    }

    page.section("Latest edits and refusals");
    let records = traces
        .records
        .entries
        .iter()
        .tail(RECORDS_SHOWN)
        .collect_vec();
    for entry in &records {
        let repeats = (entry.times() > 1).then(|| format!(" ({} times)", entry.times()));
        let dry_run = if entry.dry_run { " in a dry run" } else { "" };
        page.write(
            2,
            &format!(
                "{:.0} {}{dry_run}{}, by {}",
                entry.time,
                entry.verdict.name(),
                repeats.unwrap_or_default(),
                entry.user
            ),
        );
        page.write(
            4,
            &text::shown(
                entry.message.lines().next().unwrap_or_default(),
                MAX_RECORD_BYTES,
            ),
        );
    }
    match traces.records.reaches_back_to {
        _ if !records.is_empty() => {}
        Some(start) => page.write(2, &format!("None {}.", dated(start))),
        None => page.write(2, "Unknown: no audit record could be read."),
    }

    let problem = |it: &Diagnostic| json!({"severity": it.severity, "field": it.field, "message": words::cause(it)});
    let mut fields = json!({
        "group": kind.group, "kind": kind.name, "namespace": subject.namespace, "name": subject.name,
        "state": state, "since": workload.since, "deletedAt": workload.deleted_at,
        "specProblems": is_checked.then(|| problems.iter().map(problem).collect_vec()),
        "records": records.iter().map(|it| it.fields()).collect_vec(), "recordsSince": traces.records.reaches_back_to,
        "restart": null, "delete": null, "protected": null, "restorePoint": null,
    });
    if let Some(job) = traces.job(&survey.config) {
        let restart = job.restart();
        let delete = match (job.unreadable(), blockers.first()) {
            _ if job.deleted_at.is_some() => "It is being deleted already.".into(),
            (_, Some(blockers)) => words::note(blockers),
            (Some(field), _) => format!("weir cannot tell, since it cannot read its {field}."),
            _ if job.is_session_cluster() => {
                "It goes with whatever runs on it. weir found no job that would hold the delete up."
                    .into()
            }
            _ => format!("It {}.", job.delete()),
        };
        page.section("What would happen to its state");
        page.write(2, &format!("On a restart: It {restart}."));
        page.write(2, &format!("On a delete: {delete}"));
        let is_protected = survey.config.state_loss.protects(&job);
        if is_protected {
            page.write(2, "It is protected: where state-loss is enforced, a write that discards its state is refused.");
        }
        if let [point, others @ ..] = &rank(&traces, Some(&job), now).points[..] {
            page.section("Restore point");
            let present = others.iter().filter(|it| it.source == Source::JobManager);
            [point]
                .into_iter()
                .chain(present)
                .for_each(|it| it.write(page, now));
            page.step(
                2,
                &Fix::run(
                    "For the others, and the way back",
                    survey.command("weir restore", &subject),
                ),
            );
            fields["restorePoint"] = json!(point);
        }
        fields["restart"] = json!({"effect": restart.effect, "message": format!("It {restart}.")});
        fields["delete"] = json!({"message": delete});
        fields["protected"] = is_protected.into();
    }
    report.write_unchecked(page);
    Ok((
        report.to_json(fields),
        report.has(Severity::Warning) || !problems.is_empty(),
    ))
}
