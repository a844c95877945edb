//! The AdmissionReview that goes back.

use axum::response::{IntoResponse, Response};
use http::{StatusCode, header::CONTENT_TYPE};
use serde_json::{Value, json};

use crate::policy::core::{self, Review, Verdict, review::API_VERSION};
use crate::policy::engine::judge::Judgement;
use crate::render;

pub fn judgement(review: &Review, judgement: &Judgement) -> Response {
    let (verdict, message) = (
        judgement.gravest().verdict,
        render::verdict::whole_message(judgement),
    );
    // The annotations land in the API server's audit log, which matters because operators discard a 409's message.
    let mut answer = json!({
        "uid": review.uid,
        "allowed": verdict != Verdict::Refused,
        "auditAnnotations": {"verdict": verdict.name(), "message": message},
    });
    let (rules, patch, warnings) = (
        judgement.rule_names(),
        judgement.patch(),
        render::verdict::warnings(judgement),
    );
    if !rules.is_empty() {
        answer["auditAnnotations"]["rule"] = rules.into();
    }
    if !patch.is_empty() {
        answer["patchType"] = "JSONPatch".into();
        answer["patch"] = json!(k8s_openapi::ByteString(json!(patch).to_string().into()));
    }
    if !warnings.is_empty() {
        answer["warnings"] = warnings.into();
    }
    if verdict == Verdict::Refused {
        let code = judgement.code(review);
        answer["status"] = failure(code as u16, code.into(), &message);
        if code == core::StatusCode::Invalid {
            let cause = |(field, message)| json!({"reason": "FieldValueInvalid", "field": field, "message": message});
            let causes =
                Value::from_iter(render::verdict::causes(judgement).into_iter().map(cause));
            answer["status"]["details"] = json!({"group": review.group, "kind": review.kind, "name": review.name, "causes": causes});
        }
    }
    respond(StatusCode::OK, answer)
}

/// Admits the write with a warning that is no decision.
pub fn warning(review: &Review, warning: String) -> Response {
    respond(
        StatusCode::OK,
        json!({"uid": review.uid, "allowed": true, "warnings": [warning]}),
    )
}

/// Not a 200: the API server must see a failed call and apply the failure policy, not a refusal.
pub fn error(status: StatusCode, uid: &str, message: &str) -> Response {
    let reason = status
        .canonical_reason()
        .unwrap_or_default()
        .replace(' ', "");
    respond(
        status,
        json!({"uid": uid, "allowed": false, "status": failure(status.as_u16(), &reason, message)}),
    )
}

fn failure(code: u16, reason: &str, message: &str) -> Value {
    json!({"status": "Failure", "code": code, "reason": reason, "message": message})
}

fn respond(status: StatusCode, answer: Value) -> Response {
    let mut review = json!({"apiVersion": API_VERSION, "kind": "AdmissionReview"});
    review["response"] = answer;
    let body = serde_json::to_vec(&review).unwrap_or_default();
    (status, [(CONTENT_TYPE, "application/json")], body).into_response()
}
