//! The rules' decisions on one review, as one answer.

use std::cmp::Reverse;

use itertools::Itertools;
use json_patch::PatchOperation;

use crate::policy::core::{Decision, Effect, Review, StatusCode, Verdict, note, operator::Edit};

#[derive(Debug, PartialEq)]
pub struct Judgement {
    /// Never empty. The gravest comes first, and equals keep the order of the rules.
    pub decisions: Vec<Decision>,
    /// What the write does to the job, or would do, if it edits a spec.
    pub edit: Option<Edit>,
}

impl Judgement {
    pub fn merge(mut decisions: Vec<Decision>, edit: Option<Edit>, review: &Review) -> Self {
        // A refused write does not happen, so no rule may record that it admitted or changed it.
        if decisions.iter().any(Decision::refuses) {
            decisions.retain(|it| matches!(it.verdict, Verdict::Refused | Verdict::Warned));
            for decision in &mut decisions {
                (decision.restore_point, decision.way_back) = (None, None);
                decision.event = decision.refusal.event.filter(|_| decision.refuses());
            }
        }
        for decision in &mut decisions {
            // It comes first, since an Event has room for little.
            if let Some((way_back, first)) = decision
                .way_back
                .take()
                .zip(decision.diagnostics.first_mut())
            {
                first.fixes.insert(0, way_back);
            }
        }
        let says_little =
            |it: &Decision| it.verdict == Verdict::Allowed && it.restore_point.is_none();
        decisions.sort_by_key(|it| (Reverse(it.verdict), says_little(it), it.is_routine));
        // "Nothing wrong" is worth a record only if nothing else is said.
        let worth_recording = decisions.iter().filter(|it| !says_little(it)).count();
        decisions.truncate(worth_recording.max(usize::from(edit.is_none())));
        if decisions.is_empty() {
            let what = match &edit {
                Some(edit) => format!("{} {}", review.name, edit.prediction),
                None => "no rule applies".to_owned(),
            };
            decisions.push(Decision {
                is_routine: edit.is_none(),
                ..note(what).into()
            });
        }
        Self { decisions, edit }
    }

    pub fn gravest(&self) -> &Decision {
        &self.decisions[0]
    }

    /// The decisions that gave the verdict.
    pub fn deciding(&self) -> impl Iterator<Item = &Decision> {
        self.decisions
            .iter()
            .take_while(|it| it.verdict == self.gravest().verdict)
    }

    /// Their rules, joined with commas.
    pub fn rule_names(&self) -> String {
        self.deciding().map(|it| it.rule).join(",")
    }

    /// A spec that is refused as invalid has none.
    pub fn effect(&self) -> Option<Effect> {
        let edit = self
            .edit
            .as_ref()
            .filter(|_| self.code_of_create() != StatusCode::Invalid);
        edit.map(|edit| edit.prediction.effect)
    }

    /// Of a refusal.
    pub fn code(&self, review: &Review) -> StatusCode {
        match (review.operation, review.subresource) {
            // Clients' stock code reads the object again, and retries.
            (_, Some("status")) | ("DELETE", _) => StatusCode::Conflict,
            ("CREATE", _) => self.code_of_create(),
            // When told to force, kubectl, Argo CD and Flux answer an edit's 409 or 422 by deleting the job.
            _ => StatusCode::Forbidden,
        }
    }

    pub fn patch(&self) -> Vec<&PatchOperation> {
        self.decisions
            .iter()
            .flat_map(|decision| &decision.patch)
            .collect()
    }

    fn code_of_create(&self) -> StatusCode {
        self.deciding()
            .filter(|it| it.refuses())
            .map(|it| it.refusal.code)
            .max()
            .unwrap_or_default()
    }
}
