//! Plays the API server's part: the mutating phase, its patch, the schema, then the validating phase.

use anyhow::Context;

use super::{cluster::Cluster, *};
use crate::policy::core::{Decision, Facts, Mode, Phase, Review, Settings, Verdict, note};
use crate::policy::engine::judge::{Case, Judgement};
use crate::policy::guards::invalid_spec::{self, FIELD_TYPE, drop_ignored};
use crate::render::{verdict, words};
use flink::state::edit::{Effect, Workload};

/// For each rule and object.
const MAX_PROBLEMS: usize = 200;

pub struct Admission<'a> {
    pub config: &'a Config,
    pub kinds: Kinds,
    pub cluster: Cluster<'a>,
    pub user: Option<&'a str>,
}

impl Admission<'_> {
    pub fn admit(&self, mut body: Value, subject: Object) -> anyhow::Result<Outcome> {
        if let Some(user) = self.user {
            json_patch::merge(
                &mut body,
                &json!({"request": {"userInfo": {"username": user}}}),
            );
        }
        let mut needs = Vec::new();
        let mut judge = |phase, review: &Review| {
            let judgement = Case::open(phase, review, self.config).decide_with(
                Facts::at(jiff::Timestamp::now()),
                |need, facts| {
                    needs.extend(self.cluster.supply(need, subject, facts));
                },
            );
            let decisions = judgement.decisions.iter().filter(|it| !it.rule.is_empty());
            (Vec::from_iter(decisions.cloned()), judgement.edit)
        };
        let sent = Json::of(&body);
        let review = Review::of(sent.node())?;
        // A saved review did reach a webhook, whatever the registration says.
        let is_guarded = subject.change == Change::Replay || self.config.guards(review.namespace);
        let mut decisions = if is_guarded {
            judge(Phase::Mutating, &review).0
        } else {
            let why = format!("the registration leaves out namespace {}", review.namespace);
            vec![note(why).into()]
        };
        for Decision { patch, .. } in &decisions {
            json_patch::patch(&mut body["request"]["object"], patch)
                .context("weir's patch does not apply")?;
        }
        let patched = Json::of(&body);
        let (review, mut edit) = (&Review::of(patched.node())?, None);
        let version = |side: Node| {
            side.at("metadata.resourceVersion")
                .as_str()?
                .parse::<u64>()
                .ok()
        };
        // The API server checks this between the two phases.
        let is_outdated =
            version(review.object).is_some_and(|sent| Some(sent) < version(review.old_object));
        if is_guarded && !is_outdated && !decisions.iter().any(Decision::refuses) {
            let later;
            (later, edit) = judge(Phase::Validating, review);
            // Of equal verdicts the first names the result, and that should be the later phase's.
            decisions.splice(..0, later);
        }
        if let Some(by_schema) = self.by_schema(subject, review) {
            // The rule has met the same fields, and could only warn.
            decisions.retain_mut(|it| {
                let repeats = it
                    .diagnostics
                    .extract_if(.., |it| it.id == Some(FIELD_TYPE) && by_schema.refuses());
                repeats.count() == 0 || !it.diagnostics.is_empty()
            });
            decisions.push(by_schema);
        }
        let judgement = &Judgement::merge(decisions, edit, review);
        let (document, gravest) = (subject.manifest, judgement.gravest());
        let mut problems = Vec::from_iter(
            judgement
                .decisions
                .iter()
                .flat_map(|it| problems(it, document)),
        );
        let conflicts = is_outdated && !gravest.refuses();
        if conflicts {
            let message = "The API server itself would refuse this write: its resourceVersion is older than the stored one.";
            problems.push(document.problem(
                "metadata.resourceVersion",
                Severity::Warning,
                message.into(),
            ));
        }
        let is_job = review.group == flink::GROUP && review.resource != flink::SNAPSHOTS;
        let plan = self.plan(review, subject.namespace(), judgement, is_job);
        let is_untouched = is_job && plan.is_none() && review.subresource.is_none();
        Ok(Outcome {
            source: document.source.clone(),
            file: document.file.clone(),
            line: document.root.line,
            user: review.user.into(),
            operation: review.operation.into(),
            subresource: review.subresource.map(String::from),
            group: review.group.into(),
            kind: review.kind.into(),
            namespace: review.namespace.into(),
            name: review.name.into(),
            verdict: gravest.verdict,
            rule: gravest.rule,
            message: match gravest.verdict {
                Verdict::Refused | Verdict::Warned => verdict::whole_message(judgement),
                _ => verdict::message(gravest),
            },
            spared_by: gravest.spared_by.map(Into::into),
            warnings: verdict::warnings(judgement),
            differences: judgement
                .edit
                .as_ref()
                .map_or(&gravest.differences, |it| &it.differences)
                .clone(),
            patch: judgement
                .patch()
                .iter()
                .map(|it| without_secrets(json!(it)))
                .collect(),
            needs: needs.into_iter().unique().collect(),
            conflicts,
            problems,
            effect: is_untouched.then_some(Effect::None).or(judgement.effect()),
            plan,
        })
    }

    /// Its errors are the API server's, so no mode turns them off. It leaves alone a spec that the write does not change.
    fn by_schema(&self, subject: Object, review: &Review) -> Option<Decision> {
        let (new, namespace, operator) =
            (review.object, review.namespace, &self.config.flink_operator);
        let is_kept =
            |field| review.old_object.is_set() && review.old_object.get(field) == new.get(field);
        if subject.change != Change::Apply || (is_kept("spec") && is_kept("metadata")) {
            return None;
        }
        let release = operator
            .is_known_in(namespace)
            .then(|| operator.version_in(namespace));
        let mut problems = fields::problems(review, self.kinds.served(subject.manifest), release);
        let warns = self.config.guards(namespace)
            && self.config.mode(invalid_spec::ID, namespace) != Mode::Off;
        let keeps_spec = is_kept("spec");
        problems.retain(|it| {
            (warns || it.severity == Severity::Error)
                && !(keeps_spec && it.field.iter().any(|it| it.starts_with("spec")))
        });
        problems.sort_by_key(|it| it.severity);
        drop_ignored(&mut problems, new);
        (!problems.is_empty()).then(|| Decision::of(problems).by(invalid_spec::ID))
    }

    fn plan(
        &self,
        review: &Review,
        namespace: Option<&str>,
        judgement: &Judgement,
        is_job: bool,
    ) -> Option<String> {
        let old = review.old_object;
        Some(match (review.operation, &judgement.edit) {
            (_, Some(edit)) => match (
                &edit.prediction,
                self.cluster.jobs_on(review.name, namespace),
            ) {
                (prediction, jobs @ [_, ..]) if prediction.effect == Effect::RestartCluster => {
                    format!(
                        "{prediction}. Its jobs: {}",
                        first_few(jobs.iter().map(|it| it.manifest.name()))
                    )
                }
                (prediction, _) => prediction.to_string(),
            },
            _ if review.subresource.is_some() => return None,
            ("CREATE", _) => "is created".into(),
            ("DELETE", _) => {
                let host = old.at("spec.deploymentName").as_str();
                let host = host
                    .and_then(|it| self.cluster.find(flink::DEPLOYMENTS, it, namespace))
                    .map(|it| Json::of(&writes::applied(it)));
                let job = Workload::read(
                    old,
                    host.as_ref(),
                    &self.config.flink_operator,
                    review.namespace,
                );
                match is_job && !job.is_session_cluster() && job.unreadable().is_none() {
                    true => format!("is deleted: the job {}", job.delete()),
                    false => "is deleted".into(),
                }
            }
            _ if review.object.get("spec") == old.get("spec") => return None,
            _ => "is edited, with an effect that weir does not predict".into(),
        })
    }
}

fn problems(decision: &Decision, document: &Document) -> Vec<Problem> {
    let only_annotates = decision
        .patch
        .iter()
        .all(|it| is_annotation(it.path().as_str()));
    let within = if document.is_review() {
        "request.object."
    } else {
        ""
    };
    let mut excuse = verdict::excuse(decision);
    let locate = |it: &Diagnostic| {
        let field = it
            .field
            .iter()
            .map(|field| format!("{within}{field}"))
            .join("");
        Problem {
            rule: decision.rule,
            id: it.id,
            message: words::lines(it)
                .iter()
                .map(ToString::to_string)
                .chain(excuse.take())
                .join("\n"),
            ..document.problem(&field, it.severity, String::new())
        }
    };
    let told = decision
        .diagnostics
        .iter()
        .filter(|it| it.severity != Severity::Note || !only_annotates);
    told.take(MAX_PROBLEMS).map(locate).collect()
}

/// weir's own values are strings. A whole map is the user's, such as the stored metadata with its last applied manifest.
fn without_secrets(mut operation: Value) -> Value {
    if operation["value"]
        .as_object()
        .is_some_and(|map| !map.is_empty())
    {
        operation["value"] = "<hidden>".into();
    }
    operation
}
