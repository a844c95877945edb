//! What becomes of one write, and the problems that it has.

use serde::Serialize;
use serde_json::{Value, json};

use super::files::Document;
use super::place::{Located, Place, Severity};
use super::plan::Step;
use crate::policy::core::decision::{Decision, Verdict};
use crate::policy::core::diagnostic::Diagnostic;
use crate::policy::core::difference::Difference;
use crate::policy::core::review::Review;
use crate::policy::engine::judge::Judgement;
use crate::render::verdict;

/// For each rule and object.
const MAX_PROBLEMS: usize = 200;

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
    pub problems: Vec<Located>,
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
        let (decisions, gravest) = (judgement.decisions(), judgement.gravest());
        let mut problems = Vec::from_iter(decisions.iter().flat_map(|it| problems(it, document)));
        let conflicts = has_old_version && !gravest.refuses();
        if conflicts {
            let message = "The API server itself would refuse this write: its resourceVersion is older than the stored one";
            let place = document.place_of("metadata.resourceVersion");
            problems.push(Located::of_input(Severity::Warning, place, message.into()));
        }
        Self {
            source: document.source(),
            place: document.place_of(""),
            user: review.user.to_string(),
            operation: review.operation.to_string(),
            subresource: review.subresource.map(str::to_owned),
            group: review.group.to_string(),
            kind: review.kind.to_string(),
            namespace: review.namespace.to_string(),
            name: review.name.to_string(),
            verdict: gravest.verdict,
            rule: gravest.rule_name(),
            message: match gravest.verdict {
                Verdict::Refused | Verdict::Warned => verdict::whole_message(judgement),
                Verdict::Patched | Verdict::Allowed => verdict::message(gravest),
            },
            spared_by: gravest.spared_by.map(Into::into),
            warnings: verdict::warnings(judgement),
            differences: judgement
                .edit
                .as_ref()
                .map_or(&gravest.differences, |edit| &edit.differences)
                .clone(),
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
fn problems(decision: &Decision, document: &Document) -> Vec<Located> {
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
    let locate = |diagnostic: &Diagnostic| Located {
        place: document.place_of(
            &diagnostic
                .field
                .as_ref()
                .map(|field| format!("{within}{field}"))
                .unwrap_or_default(),
        ),
        diagnostic: diagnostic.clone(),
        excuse: excuse.take(),
    };
    let needs_attention = |it: &&Diagnostic| it.severity != Severity::Note || !only_annotates;
    decision
        .diagnostics
        .iter()
        .filter(needs_attention)
        .take(MAX_PROBLEMS)
        .map(locate)
        .collect()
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
