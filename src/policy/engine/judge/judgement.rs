//! The rules' decisions on one review, as one answer.

use std::cmp::Reverse;

use json_patch::PatchOperation;

use crate::policy::core::decision::{Cause, Decision, StatusCode, Verdict};

#[derive(Clone, Debug, PartialEq)]
pub struct Judgement {
    /// Never empty. The gravest comes first, and equals keep the order of the rules.
    decisions: Vec<Decision>,
}

impl Judgement {
    pub fn merge(mut decisions: Vec<Decision>) -> Self {
        // A refused write does not happen, so no rule may record that it admitted or changed it.
        if decisions.iter().any(Decision::refuses) {
            decisions
                .retain(|decision| matches!(decision.verdict, Verdict::Refused | Verdict::Warned));
            for warning in decisions.iter_mut().filter(|decision| !decision.refuses()) {
                warning.effect = None;
            }
        }
        if decisions.is_empty() {
            decisions.push(Decision::no_rule());
        }
        let says_little =
            |decision: &Decision| decision.verdict == Verdict::Allowed && decision.effect.is_none();
        decisions
            .sort_by_key(|decision| (Reverse(decision.verdict.gravity()), says_little(decision)));
        // "Nothing wrong" is worth a record only if no rule has more to say.
        let worth_recording = decisions
            .iter()
            .filter(|decision| !says_little(decision))
            .count();
        decisions.truncate(worth_recording.max(1));
        Self { decisions }
    }

    pub fn decisions(&self) -> &[Decision] {
        &self.decisions
    }

    pub fn into_decisions(self) -> Vec<Decision> {
        self.decisions
    }

    pub fn verdict(&self) -> Verdict {
        self.decisions[0].verdict
    }

    /// The decisions that gave the verdict.
    fn deciding(&self) -> impl Iterator<Item = &Decision> {
        let verdict = self.verdict();
        self.decisions
            .iter()
            .take_while(move |decision| decision.verdict == verdict)
    }

    /// Their rules, joined with commas.
    pub fn rule_names(&self) -> String {
        Vec::from_iter(self.deciding().map(Decision::rule_name)).join(",")
    }

    pub fn message(&self) -> String {
        Vec::from_iter(self.deciding().map(|decision| decision.message.as_str())).join("\n")
    }

    /// Of a refusal. Clients retry a conflict, which is of no use while the object is also invalid.
    pub fn code(&self) -> StatusCode {
        self.deciding()
            .map(|decision| decision.code)
            .max()
            .unwrap_or_default()
    }

    /// Of a refusal. kubectl prints these in place of the message, so every rule that refuses must be among them.
    pub fn causes(&self) -> Vec<Cause> {
        if self.deciding().all(|decision| decision.causes.is_empty()) {
            return Vec::new();
        }
        let causes = |decision: &Decision| match decision.causes.as_slice() {
            [] => vec![Cause {
                field: "metadata.name".to_owned(),
                message: decision.message.clone(),
            }],
            causes => Vec::from_iter(causes.iter().map(|cause| Cause {
                field: cause.field.clone(),
                message: format!("{} ({})", cause.message, decision.rule_name()),
            })),
        };
        self.deciding().flat_map(causes).collect()
    }

    pub fn warnings(&self) -> Vec<String> {
        self.decisions.iter().flat_map(Decision::warnings).collect()
    }

    pub fn patch(&self) -> Vec<&PatchOperation> {
        self.decisions
            .iter()
            .flat_map(|decision| &decision.patch)
            .collect()
    }
}
