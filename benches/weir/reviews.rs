//! Reviews that a real API server has sent, byte for byte, at three sizes.

use std::fs;
use std::sync::LazyLock;

use serde_json::{Value, json};
use weir_lab::{Api, Registration};

use crate::baseline::Baseline;
use crate::caller::{self, Response};
use crate::objects;

const SIZES: [usize; 3] = [5_000, 40_000, 450_000];
/// The object's name. The soak puts other digits in its place.
pub const NAME: &str = "orders-0000000";

pub static CAPTURED: LazyLock<[Reviews; 3]> = LazyLock::new(capture);

/// The writes to one FlinkDeployment.
pub struct Reviews {
    /// For [`objects::deployment`].
    pub parts: usize,
    pub status_write: Review,
    pub stale_write: Review,
    /// A new image, in the mutating phase.
    pub edit_mutation: Review,
    /// The same write in the validating phase.
    pub edit: Review,
}

#[derive(Clone)]
pub struct Review {
    pub path: &'static str,
    pub body: Vec<u8>,
    rule: &'static str,
    allowed: bool,
}

impl Review {
    pub fn request(&self) -> Vec<u8> {
        caller::post(&format!("{}?timeout=10s", self.path), &self.body)
    }

    /// A figure for a review that weir passed over, or failed on, would mean nothing.
    #[track_caller]
    pub fn assert_judged(&self, response: &Response) {
        let answer = response.answer();
        assert!(
            answer["allowed"] == self.allowed && answer["auditAnnotations"]["rule"] == self.rule,
            "{answer}"
        );
    }
}

fn capture() -> [Reviews; 3] {
    let (plane, weir) = (
        crate::control_plane(),
        crate::weir()
            .config("registration: {filters: false}")
            .start(),
    );
    let recorder = Baseline::start("record", &weir);
    let mut configurations = weir.webhook_configurations();
    for configuration in &mut configurations {
        for webhook in configuration["webhooks"]
            .as_array_mut()
            .into_iter()
            .flatten()
        {
            let url = &mut webhook["clientConfig"]["url"];
            *url = url
                .as_str()
                .unwrap_or_default()
                .replace(weir.address(), &recorder.address)
                .into();
        }
    }
    let _registration = Registration::new(&plane, configurations, &[]);
    let record = |parts| {
        let deployment = objects::deployment(&plane.namespace("team"), NAME, parts);
        let last = |path, rule, allowed| {
            let body = fs::read(weir.file(&format!(".{path}"))).expect("a recorded review");
            Review {
                path,
                body,
                rule,
                allowed,
            }
        };
        write(&plane.admin(), &deployment, parts, last)
    };
    let [least, more] = [1, 101].map(|parts| record(parts).status_write.body.len());
    let bytes_per_part = (more - least) / 100;
    SIZES.map(|size| record(size.saturating_sub(least).div_ceil(bytes_per_part)))
}

fn write(
    api: &Api,
    deployment: &Value,
    parts: usize,
    last: impl Fn(&'static str, &'static str, bool) -> Review,
) -> Reviews {
    let (stored, operator) = (
        objects::deploy(api, deployment),
        objects::operator(api).status(),
    );
    operator.put(&objects::next_status(&stored)).ok();
    let status_write = last("/validate", "stale-status", true);
    assert_eq!(operator.put(&stored).code, 409);
    let stale_write = last("/mutate", "stale-version", false);
    let patch = json!({"spec": {"image": "flink:1.20.5"}});
    api.manager("helm").merge_patch(&stored, &patch).ok();
    Reviews {
        parts,
        status_write,
        stale_write,
        edit_mutation: last("/mutate", "adaptive-scheduler", true),
        edit: last("/validate", "state-loss", true),
    }
}
