//! Sends the same dry runs twice: to see what weir objects to, and to see what the filters send to weir.

use std::fmt;

use serde_json::Value;
use weir_lab::fixtures::FLINK_OPERATOR;
use weir_lab::{Registration, Reply, Weir, text};

use super::{PLANE, weir};

pub enum Write {
    Status(Value),
    Create(Value),
    Update(Value),
    Delete(Value),
}

/// A write, and the stored object that it meets.
pub struct Case {
    pub stored: Value,
    pub write: Write,
}

impl fmt::Display for Case {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (Write::Status(sent) | Write::Create(sent) | Write::Update(sent) | Write::Delete(sent)) =
            &self.write;
        write!(formatter, "stored: {}\nsent: {sent}", self.stored)
    }
}

impl Case {
    fn send(&self, user: &str) -> Reply {
        let api = PLANE.admin().as_user(user).dry_run();
        match &self.write {
            Write::Status(object) => api.status().put(object),
            Write::Create(object) => api.create(object),
            Write::Update(object) => api.put(object),
            Write::Delete(object) => api.delete(object),
        }
    }
}

/// A name for each case, by which its audit records are found. Every other one is an operator's.
fn user(case: usize) -> String {
    if case.is_multiple_of(2) {
        format!("{FLINK_OPERATOR}-{case}")
    } else {
        format!("oncall-{case}")
    }
}

/// Every webhook of a weir that is stopped, failing closed, so that a reply names the webhook that was called.
pub fn register_stopped_weir(namespace: &str) -> (Weir, Registration) {
    let weir = weir("").start();
    weir.kill();
    let mut configurations = weir.webhook_configurations();
    for configuration in &mut configurations {
        for webhook in configuration["webhooks"].as_array_mut().expect("webhooks") {
            webhook["failurePolicy"] = "Fail".into();
        }
    }
    let registration = Registration::new(&PLANE, configurations, &[namespace]);
    (weir, registration)
}

pub fn called_webhook(reply: &Reply) -> Option<&str> {
    reply
        .message()
        .split_once("failed calling webhook \"")?
        .1
        .split('"')
        .next()
}

/// The name of the webhook that serves the record's rule.
fn webhook_of(record: &Value) -> &str {
    match text(record, "/rule") {
        "state-loss" if record["operation"] == "DELETE" => "delete",
        "terminating-cluster" | "invalid-spec" | "state-loss" => "specs",
        rule => rule,
    }
}

/// Asserts that no filter errors, that every write which weir refuses, warns about or patches passes the filter of
/// the rule that does so, and that the filters hold some writes back. Returns the audit records of those objections.
pub fn objections(namespace: &str, cases: &[Case]) -> Vec<Value> {
    let unfiltered = weir("registration: {filters: false}").start();
    unfiltered.register(&PLANE, namespace);
    let replies: Vec<Reply> = cases
        .iter()
        .enumerate()
        .map(|(number, case)| case.send(&user(number)))
        .collect();
    unfiltered.unregister();
    unfiltered.terminate();
    let mut objections = unfiltered.audit_records();
    objections.retain(|record| record["verdict"] != "allowed");

    let _stopped = register_stopped_weir(namespace);
    let mut held_back = 0;
    for (number, (case, unfiltered_reply)) in cases.iter().zip(replies).enumerate() {
        let user = user(number);
        let reply = case.send(&user);
        let context = || format!("{case}\nreply: {reply}");
        assert!(
            reply.code != 403 && !reply.message().contains("resulted in error"),
            "a filter errors: {}",
            context()
        );
        let objection = objections.iter().find(|record| record["user"] == user);
        match (called_webhook(&reply), objection) {
            // A mutating webhook is called first, and its failure hides whether the validating one would be.
            (Some(webhook), Some(record))
                if webhook.contains("adaptive-scheduler") && webhook_of(record) == "specs" => {}
            (Some(webhook), Some(record)) => assert!(
                webhook.contains(webhook_of(record)),
                "{record}\n{}",
                context()
            ),
            (Some(_), None) => {}
            (None, Some(record)) => {
                panic!("a filter hides this from weir: {record}\n{}", context())
            }
            (None, None) => {
                assert_eq!(
                    reply.code,
                    unfiltered_reply.code,
                    "{unfiltered_reply}\n{}",
                    context()
                );
                held_back += usize::from(reply.is_ok());
            }
        }
    }
    println!(
        "{} writes, {} objections, {held_back} held back",
        cases.len(),
        objections.len()
    );
    assert!(held_back > 0, "every write reached weir");
    objections
}

/// Asserts that the cases were not all harmless.
#[track_caller]
pub fn assert_some(objections: &[Value], rule: &str, verdict: &str) {
    assert!(
        objections
            .iter()
            .any(|record| record["rule"] == rule && record["verdict"] == verdict),
        "{rule} never {verdict}"
    );
}
