//! Plays the API server's part: the mutating phase, its patch, then the validating phase.

use anyhow::Context;
use serde::Serialize;
use serde_json::{Value, json};

use super::writes::Write;
use crate::policy::config::Config;
use crate::policy::decision::Decision;
use crate::policy::decision::Verdict;
use crate::policy::difference::Difference;
use crate::policy::facts::Facts;
use crate::policy::json::Document;
use crate::policy::judge::{Case, NO_CLUSTER};
use crate::policy::review::Review;
use crate::policy::webhook::Phase;

/// What becomes of one write. The names that it shares with an audit record mean the same.
#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Outcome {
    pub source: String,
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
    pub spared_by: Option<String>,
    pub warnings: Vec<String>,
    pub differences: Vec<Difference>,
    /// JSON Patch operations, with secrets hidden.
    pub patch: Vec<Value>,
    /// Facts that only a cluster could supply.
    pub needs: Vec<String>,
    /// The API server itself would refuse the write for its old resourceVersion.
    pub conflicts: bool,
}

pub fn admit(write: Write, user: Option<&str>, config: &Config) -> anyhow::Result<Outcome> {
    let Write {
        source,
        review: mut body,
        is_saved,
    } = write;
    if let Some(user) = user {
        json_patch::merge(
            &mut body,
            &json!({"request": {"userInfo": {"username": user}}}),
        );
    }
    let text = body.to_string();
    let document = Document::parse_str(&text)?;
    let review = Review::read(&document)?;
    let mut needs = Vec::new();
    let mut judge = |phase, review: &Review<'_>| {
        let judgement =
            Case::open(phase, review, config).decide_with(Facts::default(), |need, facts| {
                needs.push(need.to_string());
                facts.give_up_on(need, NO_CLUSTER);
            });
        judgement
            .into_decisions()
            .into_iter()
            .filter(|decision| decision.rule.is_some())
    };

    let mut decisions = Vec::new();
    if is_saved || config.guards(&review.namespace) {
        decisions.extend(judge(Phase::Mutating, &review));
        let refused = decisions
            .iter()
            .any(|decision| decision.verdict == Verdict::Refused);
        if let (Some(mutation), Some(object)) =
            (decisions.first(), body.pointer_mut("/request/object"))
        {
            json_patch::patch(object, &mutation.patch).context("weir's patch does not apply")?;
        }
        if !refused && !has_old_version(&body) {
            let text = body.to_string();
            decisions.extend(judge(
                Phase::Validating,
                &Review::read(&Document::parse_str(&text)?)?,
            ));
        }
    } else {
        let message = format!("the registration leaves out namespace {}", review.namespace);
        decisions.push(Decision {
            message,
            ..Decision::default()
        });
    }

    let patch = decisions
        .iter()
        .flat_map(|decision| &decision.patch)
        .map(|operation| without_secrets(json!(operation)))
        .collect();
    let warnings = decisions.iter().flat_map(Decision::warnings).collect();
    let decision = decisions
        .into_iter()
        .max_by_key(|decision| decision.verdict.gravity())
        .unwrap_or_else(Decision::no_rule);
    Ok(Outcome {
        source,
        user: review.user.to_string(),
        operation: review.operation.to_string(),
        subresource: review.subresource.as_deref().map(str::to_owned),
        group: review.group.to_string(),
        kind: review.kind.to_string(),
        namespace: review.namespace.to_string(),
        name: review.name.to_string(),
        verdict: decision.verdict,
        rule: decision.rule_name(),
        spared_by: decision.spared_by.map(|by| <&str>::from(by).to_owned()),
        conflicts: decision.verdict != Verdict::Refused && has_old_version(&body),
        message: decision.message,
        differences: decision.differences,
        warnings,
        patch,
        needs,
    })
}

/// The API server checks this between the two phases.
fn has_old_version(review: &Value) -> bool {
    let version = |side: &str| {
        review["request"][side]["metadata"]["resourceVersion"]
            .as_str()?
            .parse::<u64>()
            .ok()
    };
    version("object")
        .zip(version("oldObject"))
        .is_some_and(|(sent, stored)| sent < stored)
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
