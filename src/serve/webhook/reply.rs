//! The AdmissionReview that goes back.

use axum::body::Body;
use axum::response::Response;
use http::header::CONTENT_TYPE;
use http::{HeaderValue, StatusCode};
use k8s_openapi::ByteString;
use k8s_openapi::apimachinery::pkg::apis::meta::v1::StatusCause;
use serde::Serialize;

use crate::policy::core::decision::Verdict;
use crate::policy::core::review::{API_VERSION, Review};
use crate::policy::engine::judge::{self, Judgement};
use crate::render;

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
    #[serde(skip_serializing_if = "Option::is_none")]
    details: Option<Details<'a>>,
}

#[derive(Serialize)]
struct Details<'a> {
    group: &'a str,
    kind: &'a str,
    name: &'a str,
    causes: Vec<StatusCause>,
}

/// They land in the API server's audit log, which matters because operators discard a 409's message.
#[derive(Serialize)]
struct AuditAnnotations<'a> {
    verdict: &'static str,
    #[serde(skip_serializing_if = "str::is_empty")]
    rule: &'a str,
    message: &'a str,
}

pub fn judgement(review: &Review<'_>, judgement: &Judgement) -> Response {
    let (verdict, rules, message) = (
        judgement.gravest().verdict,
        judgement.rule_names(),
        render::verdict::whole_message(judgement),
    );
    let code = judgement.code(review);
    let refusal = (verdict == Verdict::Refused).then(|| Failure {
        status: "Failure",
        code: code as u16,
        reason: <&str>::from(code).to_owned(),
        message: &message,
        details: (code == judge::StatusCode::Invalid).then(|| Details {
            group: review.group,
            kind: review.kind,
            name: review.name,
            causes: render::verdict::causes(judgement)
                .into_iter()
                .map(status_cause)
                .collect(),
        }),
    });
    let patch = Some(judgement.patch()).filter(|patch| !patch.is_empty());
    let answer = Answer {
        uid: review.uid,
        allowed: refusal.is_none(),
        status: refusal,
        patch_type: patch.as_ref().map(|_| "JSONPatch"),
        patch: patch.map(|patch| ByteString(to_json(&patch))),
        warnings: render::verdict::warnings(judgement),
        audit_annotations: Some(AuditAnnotations {
            verdict: verdict.name(),
            rule: &rules,
            message: &message,
        }),
    };
    respond(StatusCode::OK, &answer)
}

fn status_cause((field, message): (String, String)) -> StatusCause {
    StatusCause {
        reason: Some("FieldValueInvalid".to_owned()),
        field: Some(field),
        message: Some(message),
    }
}

/// Admits the write with a warning that is no decision.
pub fn warning(review: &Review<'_>, warning: String) -> Response {
    let answer = Answer {
        uid: review.uid,
        allowed: true,
        warnings: vec![warning],
        ..Answer::default()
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
        details: None,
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
