//! The resource that a review is about, and how far its state is protected.

use crate::policy::core::annotations::PROTECT_STATE;
use crate::policy::core::json::Node;
use crate::policy::core::review::Review;
use crate::policy::core::rule_id::RuleId;
use crate::policy::core::text::shell_word;
use crate::policy::flink::state::edit::{Workload, protects_state};

pub const RULE: RuleId = RuleId::StateLoss;

pub struct Subject<'a> {
    pub review: &'a Review<'a>,
    /// The stored resource, or on CREATE the new one.
    pub object: Node<'a>,
    /// An error names the field that cannot be read.
    pub workload: Result<Workload<'a>, &'static str>,
    pub namespace_is_protected: bool,
    /// The operator writes to a Blue/Green child, which it suspends and deletes at every rollout.
    pub is_rollout: bool,
    /// Why weir could not read a session job's cluster.
    pub unknown_cluster: Option<&'a str>,
}

impl Subject<'_> {
    /// By the stored object alone, so that a write cannot lift the protection that it runs into.
    pub fn is_protected(&self) -> bool {
        !self.is_rollout && protects_state(self.object).unwrap_or(self.namespace_is_protected)
    }

    /// Someone has said that the state may go. Without protection, the write itself may say so.
    pub fn may_lose_state(&self) -> bool {
        let waives = |object| protects_state(object) == Some(false);
        !self.is_protected()
            && (self.is_rollout || waives(self.object) || waives(self.review.object))
    }

    /// Whether a loss of its state is worth a word.
    pub fn has_state_to_keep(&self) -> bool {
        let has_state = self.workload.as_ref().is_ok_and(Workload::has_state);
        self.is_protected() || (has_state && !self.may_lose_state())
    }

    /// Ends a refusal.
    pub fn how_to_lift_protection(&self) -> String {
        let review = self.review;
        let by = if protects_state(self.object).is_some() {
            PROTECT_STATE
        } else {
            "stateLoss.protectNamespaces"
        };
        format!(
            "It is protected by {by}. If its state may go, first run:\n  kubectl annotate --overwrite {} -n {} {PROTECT_STATE}=false",
            shell_word(&format!(
                "{}.{}/{}",
                review.resource, review.group, review.name
            )),
            shell_word(&review.namespace)
        )
    }
}

pub fn how_to_silence() -> String {
    format!("If that is intended, annotate it {PROTECT_STATE}: \"false\".")
}
