//! One object on one screen: its state, what is wrong, what was done to it, and what a restart or a delete would do.

use anyhow::Context;
use jiff::Timestamp;
use serde_json::{Value, json};

use super::reference::Reference;
use super::report::Report;
use super::survey::{Access, Examined, Survey};
use crate::audit::{self, Recent};
use crate::policy::core::diagnostic::{Diagnostic, Severity};
use crate::policy::core::json::Node;
use crate::policy::core::text::{is_dns_name, printable, shorten};
use crate::policy::engine::config::Config;
use crate::policy::flink::findings::{self as flink, blocked_delete, stored_spec::INVALID_SPEC};
use crate::policy::flink::kinds;
use crate::policy::flink::state::edit::{Prediction, Workload};
use crate::policy::guards::findings::workload::word;
use crate::policy::guards::not_running::age;
use crate::render::{Page, words};

const RECORDS_SHOWN: usize = 5;
const MAX_RECORD_BYTES: usize = 240;
const PROBLEMS_SHOWN: usize = 8;

pub struct Explanation {
    examined: Examined,
    report: Report,
    /// `None` for a kind whose spec weir does not check.
    spec_problems: Option<Vec<Diagnostic>>,
    recent: Recent,
    /// `None` for a kind that has no Flink job of its own.
    outlook: Option<Outlook>,
}

/// What a restart or a delete would do to a Flink job's state.
struct Outlook {
    restart: Prediction,
    /// A whole sentence.
    delete: String,
    is_protected: bool,
}

pub async fn explain(
    access: &Access,
    namespace: &str,
    reference: &Reference,
) -> anyhow::Result<Explanation> {
    let (survey, installation) = Survey::start(access, Some(namespace)).await?;
    if installation.config.is_none() {
        let why =
            "it cannot be read, so the defaults were assumed; give --weir-namespace or --config";
        survey.skip("weir's configuration", why, None);
    }
    let (profile, json) = reference.find(&survey, namespace).await?;
    let (kind, name) = (profile.kind, &reference.name);
    let unreadable = || format!("{kind} {name} is nested too deeply to read");
    let document = serde_json::from_str::<serde_json::Value>(&json)
        .ok()
        .with_context(unreadable)?;
    let (cluster_name, mut cluster, mut stored) = (
        word(Node(&document), "spec.deploymentName"),
        None,
        Vec::new(),
    );
    // If the cluster cannot be read, the survey says so.
    if kind == kinds::SESSION_JOB
        && is_dns_name(&cluster_name)
        && let Ok(Some(json)) = access
            .gatherer
            .get(
                &survey.versions(kinds::DEPLOYMENT),
                Some(namespace),
                &cluster_name,
            )
            .await
    {
        stored.push(
            survey
                .one(
                    &flink::DEPLOYMENT,
                    &cluster_name,
                    cluster.insert(json).clone(),
                )
                .await,
        );
    }
    stored.push(survey.one(profile, name, json.clone()).await);
    let client = access.gatherer.client.clone();
    let (mut all, recent) = tokio::join!(
        survey.examine(&stored, false),
        audit::recent_records(client, &access.weir, kind, namespace, name, RECORDS_SHOWN)
    );
    for why in &recent.unread {
        survey.skip("its edits and refusals", why, None);
    }
    let mut examined = all.pop().with_context(unreadable)?;
    let mut apart =
        |rule| Vec::from_iter(examined.found.extract_if(.., |found| found.rule == rule));
    let (spec_problems, blockers) = (
        apart(INVALID_SPEC.rule),
        apart(blocked_delete::FINDING.rule),
    );
    let mut report = survey.report.take();
    // Of a session job's cluster, only what is broken matters here.
    for each in all.iter().chain([&examined]) {
        let matters = |found: &&Diagnostic| {
            each.subject == examined.subject
                || (found.severity == Severity::Error && found.rule != INVALID_SPEC.rule)
        };
        report.findings.extend(
            each.found
                .iter()
                .filter(matters)
                .map(|found| (each.subject.clone(), found.clone())),
        );
    }
    report.findings.sort_by_key(|(_, found)| found.severity);
    let cluster = cluster
        .as_ref()
        .and_then(|json| serde_json::from_str::<serde_json::Value>(json).ok());
    let outlook = || {
        Outlook::of(
            Node(&document),
            cluster.as_ref().map(Node),
            blockers.first(),
            &survey.config,
        )
    };
    Ok(Explanation {
        outlook: [kinds::DEPLOYMENT, kinds::SESSION_JOB]
            .contains(&kind)
            .then(outlook),
        spec_problems: INVALID_SPEC.kinds.contains(&kind).then_some(spec_problems),
        examined,
        report,
        recent,
    })
}

impl Outlook {
    fn of(
        object: Node<'_>,
        cluster: Option<Node<'_>>,
        blockers: Option<&Diagnostic>,
        config: &Config,
    ) -> Self {
        let namespace = word(object, "metadata.namespace");
        let workload = Workload::read(
            object,
            cluster,
            config.flink_operator.defaults_in(&namespace),
        );
        let delete = match (workload.unreadable(), blockers) {
            _ if object.at("metadata.deletionTimestamp").is_set() => {
                "It is being deleted already.".into()
            }
            (_, Some(blockers)) => words::note(blockers),
            (Some(field), _) => format!("weir cannot tell, since it cannot read its {field}."),
            _ if workload.is_session_cluster() => {
                "It goes with whatever runs on it. weir found no job that would hold the delete up."
                    .into()
            }
            _ => format!("It {}.", workload.delete()),
        };
        Self {
            restart: workload.restart(),
            delete,
            is_protected: config
                .state_loss
                .protects(&namespace, workload.protects_state),
        }
    }
}

impl Explanation {
    pub fn finds_fault(&self) -> bool {
        self.report.has(Severity::Warning) || self.spec_problems.iter().flatten().next().is_some()
    }

    pub fn to_text(&self, mut page: Page) -> String {
        let Examined {
            subject, workload, ..
        } = &self.examined;
        let dated = |at: Timestamp| {
            format!(
                "since {at:.0} ({})",
                age(Timestamp::now().duration_since(at))
            )
        };
        page.write(0, &subject.to_string());
        let state = Some(&*workload.progress.state).filter(|state| !state.is_empty());
        page.write(
            2,
            &format!(
                "State: {}, {}",
                state.unwrap_or("none from the operator"),
                dated(workload.since)
            ),
        );
        if let Some(at) = workload.deleted_at {
            page.write(2, &format!("Being deleted {}", dated(at)));
        }

        page.section("What is wrong");
        for (about, finding) in &self.report.findings {
            let place = (about != subject).then(|| format!(", in its cluster {about}"));
            page.write(2, &format!("{}{}", finding.rule, place.unwrap_or_default()));
            page.finding(4, finding);
        }
        if self.report.findings.is_empty() {
            page.write(2, "Nothing that weir could see.");
        }

        page.section("Problems in the spec");
        match self.spec_problems.as_deref() {
            None => page.write(2, "weir does not check the spec of this kind."),
            Some([]) => page.write(2, "None."),
            Some(problems) => {
                for problem in problems.iter().take(PROBLEMS_SHOWN) {
                    page.write(
                        2,
                        &format!("{:?}: {}", problem.severity, words::lines(problem)[0]),
                    );
                }
                if problems.len() > PROBLEMS_SHOWN {
                    page.write(2, &format!("-o json lists all {}.", problems.len()));
                }
            }
        }

        page.section("Latest edits and refusals");
        for entry in &self.recent.entries {
            let repeats = (entry.times() > 1).then(|| format!(" ({} times)", entry.times()));
            let (time, verdict, user) = (entry.time, entry.verdict.name(), &entry.user);
            let dry_run = if entry.dry_run { " in a dry run" } else { "" };
            page.write(
                2,
                &format!(
                    "{time:.0} {verdict}{dry_run}{}, by {user}",
                    repeats.unwrap_or_default()
                ),
            );
            page.write(
                4,
                &shorten(
                    &printable(entry.message.lines().next().unwrap_or_default()),
                    MAX_RECORD_BYTES,
                ),
            );
        }
        match self.recent.reaches_back_to {
            _ if !self.recent.entries.is_empty() => {}
            Some(start) => page.write(2, &format!("None {}.", dated(start))),
            None => page.write(2, "Unknown: no audit record could be read."),
        }

        if let Some(outlook) = &self.outlook {
            page.section("What would happen to its state");
            page.write(2, &format!("On a restart: It {}.", outlook.restart));
            page.write(2, &format!("On a delete: {}", outlook.delete));
            if outlook.is_protected {
                page.write(2, "It is protected: where state-loss is enforced, a write that discards its state is refused.");
            }
        }
        self.report.write_unchecked(&mut page);
        page.into_text()
    }

    pub fn to_json(&self) -> String {
        let (
            Examined {
                subject, workload, ..
            },
            outlook,
        ) = (&self.examined, self.outlook.as_ref());
        let problem = |it: &Diagnostic| json!({"severity": it.severity, "field": it.field, "message": words::cause(it)});
        let records = self
            .recent
            .entries
            .iter()
            .filter_map(|entry| serde_json::from_str::<Value>(&entry.json).ok());
        self.report.to_json(json!({
            "group": workload.profile.kind.group, "kind": subject.kind, "namespace": subject.namespace, "name": subject.name,
            "state": workload.progress.state, "since": workload.since, "deletedAt": workload.deleted_at,
            "specProblems": self.spec_problems.as_ref().map(|all| Vec::from_iter(all.iter().map(problem))),
            "records": Vec::from_iter(records),
            "recordsSince": self.recent.reaches_back_to,
            "restart": outlook.map(|it| json!({"effect": it.restart.effect, "message": format!("It {}.", it.restart)})),
            "delete": outlook.map(|it| json!({"message": it.delete})),
            "protected": outlook.map(|it| it.is_protected),
        }))
    }
}
