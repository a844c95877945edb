//! What becomes of one write, and the problems that it has.

use serde::Serialize;
use serde_json::{Value, json};

use super::files::Document;
use super::plan::Step;
use super::problem::{Place, Problem, Severity};
use crate::policy::core::decision::{Decision, Verdict};
use crate::policy::core::difference::Difference;
use crate::policy::core::review::Review;
use crate::policy::core::rule_id::RuleId;
use crate::policy::engine::judge::Judgement;

/// The names that it shares with an audit record mean the same.
#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Outcome {
    pub source: String,
    #[serde(flatten)]
    pub place: Place,
    pub user: String,
    pub operation: String,
    pub subresource: Option<String>,
    pub group: String,
    pub kind: String,
    pub namespace: String,
    pub name: String,
    pub verdict: Verdict,
    pub rule: &'static str,
    pub message: String,
    pub spared_by: Option<&'static str>,
    pub warnings: Vec<String>,
    pub differences: Vec<Difference>,
    /// JSON Patch operations, with secrets hidden.
    pub patch: Vec<Value>,
    /// Facts that only a cluster could supply.
    pub needs: Vec<String>,
    /// The API server itself would refuse the write for its old resourceVersion.
    pub conflicts: bool,
    pub problems: Vec<Problem>,
    #[serde(flatten)]
    pub step: Step,
}

pub struct Request<'a> {
    pub document: &'a Document,
    pub review: &'a Review<'a>,
    pub has_old_version: bool,
}

impl Outcome {
    pub fn new(
        request: &Request<'_>,
        judgement: &Judgement,
        needs: Vec<String>,
        step: Step,
    ) -> Self {
        let Request {
            document,
            review,
            has_old_version,
        } = *request;
        let (decisions, gravest) = (judgement.decisions(), &judgement.decisions()[0]);
        let mut problems = Vec::from_iter(decisions.iter().flat_map(|it| problems(it, document)));
        let conflicts = has_old_version && !gravest.refuses();
        if conflicts {
            let message = "The API server itself would refuse this write: its resourceVersion is older than the stored one.";
            let place = document.place_of("metadata.resourceVersion");
            problems.push(Problem::of_input(Severity::Warning, place, message.into()));
        }
        Self {
            source: document.source(),
            place: document.place_of(""),
            user: review.user.to_string(),
            operation: review.operation.to_string(),
            subresource: review.subresource.as_deref().map(str::to_owned),
            group: review.group.to_string(),
            kind: review.kind.to_string(),
            namespace: review.namespace.to_string(),
            name: review.name.to_string(),
            verdict: gravest.verdict,
            rule: gravest.rule_name(),
            message: match gravest.verdict {
                Verdict::Refused | Verdict::Warned => judgement.message(),
                Verdict::Patched | Verdict::Allowed => gravest.message.clone(),
            },
            spared_by: gravest.spared_by.map(Into::into),
            warnings: judgement.warnings(),
            differences: gravest.differences.clone(),
            patch: Vec::from_iter(
                judgement
                    .patch()
                    .iter()
                    .map(|it| without_secrets(json!(it))),
            ),
            needs,
            conflicts,
            problems,
            step,
        }
    }

    /// `flinkdeployment/orders in team-a`.
    pub fn object(&self) -> String {
        format!(
            "{}/{} in {}",
            self.kind.to_lowercase(),
            self.name,
            self.namespace
        )
    }
}

/// weir's annotations need nobody's attention.
pub fn is_annotation(patch_path: &str) -> bool {
    patch_path.starts_with("/metadata/annotations")
}

/// Each at the line of its field, or else of the object.
fn problems(decision: &Decision, document: &Document) -> Vec<Problem> {
    let only_annotates = decision
        .patch
        .iter()
        .all(|it| is_annotation(it.path().as_str()));
    let severity = match decision.verdict {
        Verdict::Refused => Severity::Error,
        verdict if verdict == Verdict::Warned || decision.warns => Severity::Warning,
        _ if !only_annotates => Severity::Note,
        _ => return Vec::new(),
    };
    let rule = decision.rule_name();
    let problem = |severity, field: Option<&str>, message| {
        let within = if document.is_review() {
            "request.object."
        } else {
            ""
        };
        let place = document.place_of(
            &field
                .map(|field| format!("{within}{field}"))
                .unwrap_or_default(),
        );
        Problem {
            severity,
            rule,
            place,
            message,
        }
    };
    // Only this rule's causes say all that its message says.
    if decision.rule != Some(RuleId::InvalidSpec) || decision.causes.is_empty() {
        let message = decision.message.trim_start_matches(&format!("{rule}: "));
        let field = decision.causes.first().map(|cause| cause.field.as_str());
        return vec![problem(severity, field, message.to_owned())];
    }
    let causes = decision.causes.iter().map(|cause| (severity, cause));
    let lesser = decision
        .lesser_causes
        .iter()
        .map(|cause| (Severity::Warning, cause));
    let mut problems = Vec::from_iter(
        causes
            .chain(lesser)
            .map(|(severity, cause)| problem(severity, Some(&cause.field), cause.to_string())),
    );
    if let Some(at) = decision.message.rfind("\nAdmitted because ") {
        problems[0].message += &decision.message[at..];
    }
    problems
}

/// weir's own values are strings. A whole map is the user's, such as the stored metadata with its last applied manifest.
fn without_secrets(mut operation: Value) -> Value {
    if let Some(value) = operation.get_mut("value")
        && value.as_object().is_some_and(|map| !map.is_empty())
    {
        *value = "<hidden>".into();
    }
    operation
}
