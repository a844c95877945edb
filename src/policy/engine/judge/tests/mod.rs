//! What the judge adds to the rules: status codes, modes, and an edit's effect.

pub mod sample;

use serde_json::{Value, json};
use weir_lab::fixtures::application;

use self::sample::{deployed, judge, judge_under, merged, review};
use super::*;
use crate::policy::core::{Effect, StatusCode, Verdict};
use crate::policy::engine::judge::sample::node;
use crate::render::verdict;

fn job(spec: Value) -> Value {
    merged(&application("data", "orders"), json!({"spec": spec}))
}

fn invalid() -> Value {
    job(json!({"serviceAccount": null, "imagePullPolicy": "always"}))
}

fn edit(new: &Value, request: Value) -> Value {
    merged(
        &review(&deployed(&job(json!({}))), new),
        json!({"request": request}),
    )
}

fn judged(review: &Value, config: &str) -> Judgement {
    judge(Phase::Validating, review, config, &Facts::default())
}

#[test]
fn no_refusal_of_an_edit_has_a_code_or_a_phrase_that_makes_a_tool_delete_the_job() {
    let phrases = job(json!({"logConfiguration": {"is immutable": "", "immutable field": ""}}));
    for (review, expected) in [
        (edit(&invalid(), json!({})), StatusCode::Forbidden),
        (edit(&phrases, json!({})), StatusCode::Forbidden),
        (review(&Value::Null, &invalid()), StatusCode::Invalid),
    ] {
        let judgement = judged(&review, "");

        assert_eq!(judgement.rule_names(), "invalid-spec");
        assert!(judgement.gravest().refuses());
        assert_eq!(
            judgement.code(&Review::of(node(&review)).unwrap()),
            expected
        );
        let message = verdict::whole_message(&judgement);
        assert!(
            !message.contains("is immutable") && !message.contains("immutable field"),
            "{message}"
        );
    }
}

#[test]
fn argo_cds_dry_run_is_admitted_and_its_write_and_anyone_elses_dry_run_are_refused() {
    for (manager, dry_run, expected) in [
        (
            "argocd-controller",
            true,
            (Verdict::Warned, Some(SparedBy::DryRun)),
        ),
        ("argocd-controller", false, (Verdict::Refused, None)),
        ("kustomize-controller", true, (Verdict::Refused, None)),
    ] {
        let request = json!({"dryRun": dry_run, "options": {"fieldManager": manager}});

        let judgement = judged(&edit(&invalid(), request), "modes: {state-loss: off}");

        let decision = judgement.gravest();
        assert_eq!(
            (decision.rule, (decision.verdict, decision.spared_by)),
            ("invalid-spec", expected)
        );
    }
}

#[test]
fn an_edit_has_its_effect_whatever_the_rules_say_unless_its_spec_is_refused() {
    let restart = edit(&job(json!({"restartNonce": 7})), json!({}));
    for config in ["", "modes: {state-loss: off}"] {
        let judgement = judged(&restart, config);

        assert_eq!(judgement.effect(), Some(Effect::RestartEmpty), "{config}");
        assert_eq!(
            judgement.edit.unwrap().differences[0].field,
            "spec.restartNonce"
        );
    }
    assert_eq!(judged(&edit(&invalid(), json!({})), "").effect(), None);
}

#[test]
fn a_review_whose_kind_is_not_its_resources_meets_no_rule_and_leaves_no_record() {
    let forged = edit(&invalid(), json!({"kind": {"kind": "Deployment"}}));

    let judgement = judge_under(
        Phase::Validating,
        &forged,
        &Config::default(),
        &Facts::default(),
    );

    assert_eq!(
        (judgement.gravest().rule, judgement.gravest().is_routine),
        ("", true)
    );
}

#[test]
fn warnings_fit_the_api_servers_limit_whole_or_are_counted() {
    let files = Value::from_iter((0..60).map(|n| (format!("file-{n}"), "")));

    let judgement = judged(
        &review(&Value::Null, &job(json!({"logConfiguration": files}))),
        "modes: {default: warn}",
    );

    let warnings = verdict::warnings(&judgement);
    let text = warnings.join("\n");
    assert!(
        text.len() < 4096 && text.ends_with("more, which weir check lists."),
        "{text}"
    );
    assert_eq!(
        text.matches("spec.logConfiguration[").count(),
        text.matches("[log-files]").count()
    );
    assert!(
        itertools::Itertools::all_unique(&mut warnings.iter()),
        "{text}"
    );
}
