//! Reviews to send, each with the decision that it must get.

use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::Duration;

use serde_json::{Value, json};
use weir_lab::fixtures;

use super::caller;

pub const MIB: usize = 1 << 20;
const FILLER: &str = "FILLER";

pub struct Review {
    pub uid: String,
    pub rule: &'static str,
    pub verdict: &'static str,
    pub timeout: Duration,
    pub body: String,
}

impl Review {
    fn new(rule: &'static str, verdict: &'static str, mut request: Value) -> Self {
        static NEXT: AtomicUsize = AtomicUsize::new(0);
        let uid = format!("review-{}", NEXT.fetch_add(1, Ordering::Relaxed));
        let subject = if request["object"].is_null() {
            "oldObject"
        } else {
            "object"
        };
        let kind = request[subject]["kind"]
            .as_str()
            .unwrap_or_default()
            .to_owned();
        request["uid"] = uid.as_str().into();
        request["resource"] =
            json!({"group": "flink.apache.org", "resource": kind.to_lowercase() + "s"});
        request["kind"] = json!({"kind": kind});
        let review = json!({"apiVersion": "admission.k8s.io/v1", "kind": "AdmissionReview", "request": request});
        Self {
            uid,
            rule,
            verdict,
            timeout: Duration::from_secs(30),
            body: review.to_string(),
        }
    }

    /// For an even `number` a correct write, and for an odd one a stale write, so that crossed answers show.
    pub fn status_write(number: usize) -> Self {
        let (observed, verdict) = [(2, "allowed"), (1, "refused")][number % 2];
        Self::new(
            "stale-status",
            verdict,
            status_write(observed, json!({"username": "ci"})),
        )
    }

    /// Only the API server knows whether that operator is in charge.
    pub fn operators_stale_write(verdict: &'static str) -> Self {
        let extra = json!({"authentication.kubernetes.io/pod-name": ["operator-that-is-gone"]});
        let user = json!({"username": fixtures::FLINK_OPERATOR, "extra": extra});
        Self::new("stale-status", verdict, status_write(1, user))
    }

    pub fn delete(cluster: &Value, verdict: &'static str) -> Self {
        let request =
            json!({"operation": "DELETE", "userInfo": {"username": "ci"}, "oldObject": cluster});
        Self::new("blocked-delete", verdict, request)
    }

    pub fn new_session_job(job: &Value, verdict: &'static str) -> Self {
        let request = json!({"operation": "CREATE", "userInfo": {"username": "ci"}, "object": job});
        Self::new("terminating-cluster", verdict, request)
    }

    pub fn within(self, seconds: u64) -> Self {
        Self {
            timeout: Duration::from_secs(seconds),
            ..self
        }
    }

    /// A status write of exactly `bytes`, most of them in one annotation.
    pub fn of_size(self, bytes: usize) -> Self {
        let padding = "x".repeat(bytes + FILLER.len() - self.body.len());
        Self {
            body: self.body.replacen(FILLER, &padding, 1),
            ..self
        }
    }

    /// A status write in which both statuses have the member `extra`, as JSON text.
    pub fn with_extra(self, [sent, stored]: [&str; 2]) -> Self {
        let with =
            |body: &str, json| body.replacen(r#""extra":null"#, &format!(r#""extra":{json}"#), 1);
        Self {
            body: with(&with(&self.body, sent), stored),
            ..self
        }
    }

    pub fn head(&self) -> Vec<u8> {
        caller::head(&self.path(), self.body.len())
    }

    pub fn request(&self) -> Vec<u8> {
        caller::post(&self.path(), self.body.as_bytes())
    }

    fn path(&self) -> String {
        format!("/validate?timeout={}s", self.timeout.as_secs())
    }
}

/// The stored `observedGeneration` is 2.
fn status_write(observed: u64, user: Value) -> Value {
    let mut stored = fixtures::application("team", "orders");
    stored["metadata"]["uid"] = "0c5d2f0e".into();
    stored["metadata"]["generation"] = 2.into();
    stored["metadata"]["annotations"] = json!({"notes": FILLER});
    stored["status"] = fixtures::deployed_status(&stored);
    stored["status"]["extra"] = Value::Null;
    let mut sent = stored.clone();
    sent["status"]["observedGeneration"] = observed.into();
    json!({"operation": "UPDATE", "subResource": "status", "userInfo": user, "object": sent, "oldObject": stored})
}
