//! A record as it is read back.

use jiff::Timestamp;
use serde::Deserialize;
use serde_json::{Map, Value};

use crate::policy::core::decision::Verdict;
use crate::policy::core::rule_id::RuleId;
use crate::policy::core::values::or_default;

/// The newest `v` that this weir can read. A float, because some log stores give `1` back as `1.0`.
const FORMAT_VERSION: f64 = 1.0;

/// Unknown fields are ignored, so that a later weir can add some without a new `v`.
/// Log shippers turn empty fields into `null`, which reads as the default.
#[derive(Clone, Debug, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Entry {
    v: f64,
    pub time: Timestamp,
    pub verdict: Verdict,
    #[serde(default, deserialize_with = "or_default")]
    pub user: String,
    #[serde(default, deserialize_with = "or_default")]
    pub operation: String,
    #[serde(default, deserialize_with = "or_default")]
    pub group: String,
    #[serde(default, deserialize_with = "or_default")]
    pub kind: String,
    #[serde(default, deserialize_with = "or_default")]
    pub namespace: String,
    #[serde(default, deserialize_with = "or_default")]
    pub name: String,
    #[serde(default, deserialize_with = "or_default")]
    pub dry_run: bool,
    #[serde(default, deserialize_with = "or_default")]
    pub rule: String,
    #[serde(default, deserialize_with = "or_default")]
    pub message: String,
    pub subresource: Option<String>,
    pub spared_by: Option<String>,
    pub last_writer: Option<String>,
    /// How many records are missing here, if this one marks a gap.
    pub dropped: Option<u64>,
    /// How many repeats this record of the history stands for, and when the first was. `time` is the last's.
    pub count: Option<u64>,
    pub first_time: Option<Timestamp>,
    #[serde(skip)]
    pub is_from_history: bool,
    /// The record as it was written, with the fields that are not read above.
    #[serde(skip)]
    pub json: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ParseFailure {
    Damaged,
    NewerFormat,
}

impl Entry {
    pub fn parse(json: &[u8]) -> Result<Self, ParseFailure> {
        #[derive(Deserialize)]
        struct Versioned {
            v: f64,
        }
        let json = simdutf8::basic::from_utf8(json).map_err(|_| ParseFailure::Damaged)?;
        match serde_json::from_str::<Self>(json) {
            Ok(entry) if entry.v == FORMAT_VERSION => Ok(Self {
                json: json.to_owned(),
                ..entry
            }),
            _ => match serde_json::from_str(json) {
                Ok(Versioned { v }) if v > FORMAT_VERSION => Err(ParseFailure::NewerFormat),
                _ => Err(ParseFailure::Damaged),
            },
        }
    }

    pub fn times(&self) -> u64 {
        self.count.unwrap_or(1).max(1)
    }

    pub fn earliest(&self) -> Timestamp {
        self.first_time.unwrap_or(self.time)
    }

    pub fn with_count_in_json(self) -> Self {
        if self.count.is_none() {
            return self;
        }
        let first = self.earliest().to_string();
        let fields = [("count", self.times().into()), ("firstTime", first.into())];
        self.with_in_json(fields)
    }

    pub fn with_in_json<const N: usize>(mut self, fields: [(&str, Value); N]) -> Self {
        if let Ok(mut record) = serde_json::from_str::<Map<_, _>>(&self.json) {
            record.extend(fields.map(|(key, value)| (key.to_owned(), value)));
            self.json = Value::Object(record).to_string();
        }
        self
    }

    /// `flinkdeployment/analytics`, as kubectl takes it.
    pub fn object(&self) -> String {
        if self.kind.is_empty() {
            return self.name.clone();
        }
        format!("{}/{}", self.kind.to_lowercase(), self.name)
    }

    /// `NAMESPACE:NAME`, if the writer is a service account.
    pub fn service_account(&self) -> Option<&str> {
        self.user.strip_prefix("system:serviceaccount:")
    }

    /// A conflict that the API server refuses with or without weir, and that its writer retries.
    pub fn is_routine_conflict(&self) -> bool {
        self.rule == RuleId::StaleVersion.name()
    }

    /// Only the rule's `warn` mode let the write through.
    pub fn would_be_refused(&self) -> bool {
        self.spared_by.as_deref() == Some("mode")
    }

    pub fn is_refusal_or_finding(&self) -> bool {
        let checks = crate::policy::findings::checks_with_events();
        let mut findings = checks
            .map(|check| check.rule)
            .chain([RuleId::ConflictStorm]);
        match self.verdict {
            Verdict::Refused => true,
            Verdict::Warned => findings.any(|finding| finding.name() == self.rule),
            Verdict::Allowed | Verdict::Patched => false,
        }
    }
}
