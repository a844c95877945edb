//! `stale-version`: explains the 409 that a status write with an old resourceVersion gets.

use jiff::Timestamp;
use json_patch::jsonptr::PointerBuf;
use json_patch::{PatchOperation, ReplaceOperation};

use super::RuleId;
use crate::policy::cel::Field;
use crate::policy::decision::{Decision, Verdict};
use crate::policy::difference::Differences;
use crate::policy::facts::{Facts, Need};
use crate::policy::json::Node;
use crate::policy::operators::flink;
use crate::policy::review::Review;
use crate::policy::rule::{Declaration, FailsClosed, Request, Rule, Ruling};
use crate::policy::text;
use crate::policy::webhook::{Phase, Subject, Webhook};

const RULE: RuleId = RuleId::StaleVersion;
const VERSION: &str = "metadata.resourceVersion";

pub struct StaleVersion;

impl Rule for StaleVersion {
    fn declaration(&self) -> &'static Declaration {
        &Declaration {
            id: RULE,
            webhooks: &[&Webhook {
                name: "stale-version",
                // The API server refuses an old resourceVersion before it calls any validating webhook.
                phase: Phase::Mutating,
                operations: &["UPDATE"],
                subject: Subject::Statuses {
                    filter: |_| filter(),
                },
            }],
            fails_closed: FailsClosed::Never,
        }
    }

    fn judge(&self, request: &Request<'_>, _: &Facts) -> Result<Ruling, Need> {
        let review = request.review;
        let (Some(sent), Some(stored)) = (version(review.object), version(review.old_object))
        else {
            return Ok(Decision::allow(RULE, "the write has no resourceVersion to compare").into());
        };
        // A newer one is correct: the API server took the stored object from a cache that lags.
        if sent >= stored {
            return Ok(Decision::allow(RULE, "the resourceVersion is current").into());
        }
        let (stored_status, sent_status) =
            (review.old_object.get("status"), review.object.get("status"));
        let differences = Differences::between(stored_status, sent_status);
        let is_repeat = differences.count == 0 && stored_status.same_as(sent_status);
        let warning = explain(review, sent, stored, differences);
        let enforced = if is_repeat && is_flink_operator_on_same_object(request) {
            absorb(review, sent, stored)
        } else {
            Decision {
                verdict: Verdict::Refused,
                warns: false,
                ..warning.clone()
            }
        };
        // No mode can admit it: the API server refuses it next, without the detail.
        Ok(Ruling::Intervention {
            enforced,
            spared: Box::new(|_| warning),
        })
    }
}

fn explain(review: &Review<'_>, sent: u64, stored: u64, differences: Differences) -> Decision {
    let writers = LastWriters::of(review.old_object);
    let fields = match differences.count {
        0 => "The status that was sent is the stored one.".to_owned(),
        count => format!(
            "{} in the status:\n{}",
            text::counted(count, "difference"),
            differences.lines()
        ),
    };
    let message = format!(
        "the write is based on resourceVersion {sent}, but {stored} is stored{}. {fields}\nRead the object again, and retry on top of it.",
        writers.describe()
    );
    Decision {
        last_writer: writers.of_object.map(|write| write.manager),
        differences: differences.kept,
        ..Decision::warn(RULE, &message)
    }
}

/// Compares as text, because `int()` errors on what is not a number.
fn filter() -> String {
    let (sent, stored) = (Field::sent(VERSION), Field::stored(VERSION));
    let older = format!(
        "size({sent}) < size({stored}) || (size({sent}) == size({stored}) && {sent} < {stored})"
    );
    format!("has({sent}) && has({stored}) && {sent} != {stored} && ({older})")
}

fn version(object: Node<'_>) -> Option<u64> {
    object
        .at(VERSION)
        .as_str()
        .filter(|text| text.starts_with(|first| matches!(first, '1'..='9')))?
        .parse()
        .ok()
}

fn is_flink_operator_on_same_object(request: &Request<'_>) -> bool {
    let review = request.review;
    let uid = review.object.at("metadata.uid");
    review.group == flink::GROUP
        && request.by_operator
        && (uid.is_blank() || uid.same_as(review.old_object.at("metadata.uid")))
}

/// The operator sends each status three times, and a 409 on a repeat leaves its cache out of date (FLINK-33108).
fn absorb(review: &Review<'_>, sent: u64, stored: u64) -> Decision {
    // Replacing only the resourceVersion would drop other writers' entries from `managedFields`.
    let metadata = ReplaceOperation {
        path: PointerBuf::from_tokens(["metadata"]),
        value: review.old_object.get("metadata").to_value(),
    };
    let message = format!(
        "absorbed the operator's repeat of the stored status, sent with resourceVersion {sent} instead of {stored}"
    );
    Decision::allow(RULE, &message).with_patch(vec![PatchOperation::Replace(metadata)])
}

#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
struct Write {
    time: Timestamp,
    of_status: bool,
    manager: String,
}

/// From `managedFields`, whose times are whole seconds. In a tie the writer of the status is named.
pub(super) struct LastWriters {
    of_object: Option<Write>,
    of_status: Option<Write>,
}

impl LastWriters {
    pub fn of(object: Node<'_>) -> Self {
        let read = |entry: Node<'_>| {
            Some(Write {
                time: entry.get("time").as_time()?,
                of_status: entry
                    .get("subresource")
                    .as_str()
                    .is_some_and(|name| name == "status"),
                manager: text::shorten(&text::printable(&entry.get("manager").as_str()?), 128)
                    .into_owned(),
            })
        };
        let writes: Vec<_> = object
            .at("metadata.managedFields")
            .items()
            .iter()
            .filter_map(|entry| read(entry.root()))
            .collect();
        Self {
            of_status: writes.iter().filter(|write| write.of_status).max().cloned(),
            of_object: writes.into_iter().max(),
        }
    }

    pub fn status_manager(self) -> Option<String> {
        self.of_status.map(|write| write.manager)
    }

    fn describe(&self) -> String {
        let by = |write: &Write| format!("by {} at {}", write.manager, write.time);
        match (&self.of_object, &self.of_status) {
            (None, _) => String::new(),
            (Some(last), Some(status)) if last != status => {
                format!(", last written {} (the status {})", by(last), by(status))
            }
            (Some(last), _) => format!(", last written {}", by(last)),
        }
    }
}
