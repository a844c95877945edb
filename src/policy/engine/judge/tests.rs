use super::*;
use crate::policy::core::decision::{Cause, StatusCode};

use crate::policy::core::rule_id::RuleId;

fn invalid() -> Decision {
    Decision {
        code: StatusCode::Invalid,
        causes: vec![Cause {
            field: "spec.image".into(),
            message: "is missing".into(),
        }],
        ..Decision::refuse(RuleId::StaleStatus, "bad")
    }
}

#[test]
fn two_refusals_of_one_write_are_both_given_and_an_invalid_object_is_not_a_conflict() {
    let judgement = Judgement::merge(vec![
        Decision::allow(RuleId::AdaptiveScheduler, "fine"),
        Decision::warn(RuleId::BlockedDelete, "careful"),
        Decision::refuse(RuleId::TerminatingCluster, "going"),
        invalid(),
    ]);

    assert_eq!(judgement.verdict(), Verdict::Refused);
    assert_eq!(judgement.code(), StatusCode::Invalid);
    assert_eq!(
        judgement.message(),
        "terminating-cluster: going\nstale-status: bad"
    );
    assert_eq!(judgement.warnings(), ["blocked-delete: careful"]);
    let causes = judgement.causes().into_iter().map(|cause| cause.message);
    assert_eq!(
        Vec::from_iter(causes),
        ["terminating-cluster: going", "is missing (stale-status)"]
    );
    let recorded = judgement.decisions().iter().map(Decision::rule_name);
    assert_eq!(
        Vec::from_iter(recorded),
        ["terminating-cluster", "stale-status", "blocked-delete"]
    );
}

#[test]
fn a_write_that_no_rule_objects_to_has_one_record() {
    let fine = |rule| Decision::allow(rule, "fine");

    let judgement = Judgement::merge(vec![
        fine(RuleId::TerminatingCluster),
        fine(RuleId::InvalidSpec),
    ]);

    assert_eq!(judgement.decisions(), [fine(RuleId::TerminatingCluster)]);
}

#[test]
fn an_objection_is_a_refusal_unless_the_rule_or_the_mode_spares_the_write() {
    let (mode, account) = (Some(SparedBy::Mode), Some(SparedBy::Account));
    for (by_rule, by_mode, verdict, ending) in [
        (None, None, Verdict::Refused, "Do this."),
        (None, mode, Verdict::Warned, "the rule is in warn mode."),
        (account, None, Verdict::Warned, "does not retry a refusal."),
        (account, mode, Verdict::Warned, "does not retry a refusal."),
    ] {
        let refusal = Decision {
            spared_by: by_rule,
            ..invalid()
        };

        let decision = apply_mode(Ruling::objection(refusal, "Do this.".into()), by_mode).unwrap();

        assert_eq!(decision.verdict, verdict);
        assert!(decision.message.ends_with(ending), "{}", decision.message);
    }
}
