//! The AdmissionReview that goes back.

use axum::body::Body;
use axum::response::Response;
use http::header::CONTENT_TYPE;
use http::{HeaderValue, StatusCode};
use k8s_openapi::ByteString;
use serde::Serialize;

use crate::audit::Verdict;
use crate::policy::review::{API_VERSION, Review};
use crate::policy::rules::Decision;

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct Envelope<'a> {
    api_version: &'static str,
    kind: &'static str,
    response: &'a Answer<'a>,
}

#[derive(Default, Serialize)]
#[serde(rename_all = "camelCase")]
struct Answer<'a> {
    uid: &'a str,
    allowed: bool,
    #[serde(skip_serializing_if = "Option::is_none")]
    status: Option<Failure<'a>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    patch_type: Option<&'static str>,
    #[serde(skip_serializing_if = "Option::is_none")]
    patch: Option<ByteString>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    warnings: Vec<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    audit_annotations: Option<AuditAnnotations<'a>>,
}

#[derive(Serialize)]
struct Failure<'a> {
    status: &'static str,
    code: u16,
    reason: String,
    message: &'a str,
}

/// They land in the API server's audit log, which matters because operators discard a 409's message.
#[derive(Serialize)]
struct AuditAnnotations<'a> {
    verdict: &'static str,
    #[serde(skip_serializing_if = "str::is_empty")]
    rule: &'static str,
    message: &'a str,
}

pub fn decision(review: &Review<'_>, decision: &Decision) -> Response {
    let refused = decision.verdict == Verdict::Refused;
    let patch = (!decision.patch.is_empty()).then(|| ByteString(to_json(&decision.patch)));
    let answer = Answer {
        uid: &review.uid,
        allowed: !refused,
        // A Conflict is what clients' stock retry code understands.
        status: refused.then(|| failure(StatusCode::CONFLICT, &decision.message)),
        patch_type: patch.as_ref().map(|_| "JSONPatch"),
        patch,
        warnings: decision.warnings(),
        audit_annotations: Some(AuditAnnotations {
            verdict: decision.verdict.name(),
            rule: decision.rule_name(),
            message: &decision.message,
        }),
    };
    respond(StatusCode::OK, &answer)
}

/// Not a 200: the API server must see a failed call and apply the failure policy, not a refusal.
pub fn error(status: StatusCode, uid: &str, message: &str) -> Response {
    respond(
        status,
        &Answer {
            uid,
            status: Some(failure(status, message)),
            ..Answer::default()
        },
    )
}

fn failure(status: StatusCode, message: &str) -> Failure<'_> {
    let reason = status
        .canonical_reason()
        .unwrap_or_default()
        .replace(' ', "");
    Failure {
        status: "Failure",
        code: status.as_u16(),
        reason,
        message,
    }
}

fn respond(status: StatusCode, answer: &Answer<'_>) -> Response {
    let envelope = Envelope {
        api_version: API_VERSION,
        kind: "AdmissionReview",
        response: answer,
    };
    let mut response = Response::new(Body::from(to_json(&envelope)));
    *response.status_mut() = status;
    response
        .headers_mut()
        .insert(CONTENT_TYPE, HeaderValue::from_static("application/json"));
    response
}

fn to_json(value: &impl Serialize) -> Vec<u8> {
    let mut json = Vec::with_capacity(512);
    serde_json::to_writer(&mut json, value)
        .expect("strings and string-keyed maps always serialize");
    json
}
