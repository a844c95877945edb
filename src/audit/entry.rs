//! A record as it is read back.

use std::hash::{DefaultHasher, Hash, Hasher};

use jiff::Timestamp;
use serde::Deserialize;
use serde_json::{Map, Value, json};

use crate::policy::core::decision::Verdict;
use crate::policy::core::difference::Difference;
use crate::policy::core::rule_id::RuleId;
use crate::policy::core::text;

/// What the history keeps of a long record.
const ABRIDGED_MESSAGE_BYTES: usize = 1500;
const ABRIDGED_DIFFERENCES: usize = 10;

/// Unknown fields are ignored, so that a later weir can add some without a new `v`.
#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Entry {
    /// Log shippers turn `1` into `1.0`.
    v: f64,
    pub time: Timestamp,
    pub verdict: Verdict,
    pub user: String,
    pub operation: String,
    pub group: String,
    pub kind: String,
    pub namespace: String,
    pub name: String,
    pub dry_run: bool,
    pub rule: String,
    pub message: String,
    pub subresource: Option<String>,
    pub spared_by: Option<String>,
    pub last_writer: Option<String>,
    pub effect: Option<String>,
    pub restore_point: Option<Value>,
    /// How many records are missing here, if this one marks a gap.
    pub dropped: Option<u64>,
    /// How many repeats this record stands for, and when the first was. `time` is the last's.
    pub count: Option<u64>,
    pub first_time: Option<Timestamp>,
    #[serde(skip)]
    pub is_in_history: bool,
    /// The record as it was written, with the fields that are not read above.
    #[serde(skip)]
    pub json: String,
}

/// Whether a later release wrote this record, or this header of a history.
pub fn is_newer_format(json: &[u8]) -> bool {
    #[derive(Deserialize)]
    struct Versioned {
        v: f64,
    }
    serde_json::from_slice(json).is_ok_and(|Versioned { v }| v > 1.0)
}

impl Entry {
    pub fn parse(json: &[u8]) -> Option<Self> {
        let json = std::str::from_utf8(json).ok()?.to_owned();
        // Log shippers turn empty fields into `null`.
        let without_nulls = || {
            let mut fields: Map<_, _> = serde_json::from_str(&json).ok()?;
            fields.retain(|_, value| !value.is_null());
            Self::deserialize(fields).ok()
        };
        let entry = serde_json::from_str(&json).ok().or_else(without_nulls)?;
        (entry.v == 1.0 && entry.time != Timestamp::default()).then_some(Self { json, ..entry })
    }

    /// Every field. This costs a second parse.
    pub fn fields(&self) -> Value {
        serde_json::from_str::<Map<_, _>>(&self.json)
            .unwrap_or_default()
            .into()
    }

    pub fn differences(&self) -> Vec<Difference> {
        Vec::deserialize(&self.fields()["differences"]).unwrap_or_default()
    }

    /// Applies a merge patch to the record.
    pub fn patched(self, patch: Value) -> Self {
        let mut fields = self.fields();
        json_patch::merge(&mut fields, &patch);
        Self::parse(fields.to_string().as_bytes()).unwrap_or(self)
    }

    /// Counts a repeat into whichever of the two is later. `with_count_in_json` then makes the JSON agree.
    pub fn fold(self, other: Self) -> Self {
        Self {
            count: Some(self.times().saturating_add(other.times())),
            first_time: Some(self.earliest().min(other.earliest())),
            ..std::cmp::max_by_key(self, other, |entry| entry.time)
        }
    }

    pub fn with_count_in_json(self) -> Self {
        let counted = json!({"count": self.count, "firstTime": self.first_time});
        match self.count {
            Some(_) => self.patched(counted),
            None => self,
        }
    }

    pub fn abridged(self) -> Self {
        let mut differences = self.differences();
        differences.truncate(ABRIDGED_DIFFERENCES);
        let message = text::shorten(&self.message, ABRIDGED_MESSAGE_BYTES);
        let patch =
            json!({"message": message, "differences": differences, "overwrittenStatus": null});
        self.patched(patch)
    }

    /// Equal for records that repeat each other, abridged or not. It is never stored.
    pub fn likeness(&self) -> u64 {
        let mut hasher = DefaultHasher::new();
        let what = match self.is_routine_conflict() {
            // Their messages differ in every version number.
            true => self.last_writer.clone().unwrap_or_default().into(),
            false => text::shorten(&self.message, ABRIDGED_MESSAGE_BYTES),
        };
        let object = (&self.group, &self.kind, &self.namespace, &self.name);
        let request = (&self.user, &self.operation, &self.subresource, self.dry_run);
        (
            object,
            request,
            self.verdict,
            &self.rule,
            &self.spared_by,
            what,
        )
            .hash(&mut hasher);
        if self.restore_point.is_some() {
            (self.time, &self.restore_point).hash(&mut hasher);
        } else if self.effect.is_some() {
            for difference in self.differences().iter().take(ABRIDGED_DIFFERENCES) {
                difference.to_string().hash(&mut hasher);
            }
        }
        hasher.finish()
    }

    pub fn times(&self) -> u64 {
        self.count.unwrap_or(1).max(1)
    }

    pub fn earliest(&self) -> Timestamp {
        self.first_time.unwrap_or(self.time)
    }

    /// `flinkdeployment/analytics`, as kubectl takes it.
    pub fn object(&self) -> String {
        if self.kind.is_empty() {
            return self.name.clone();
        }
        format!("{}/{}", self.kind.to_lowercase(), self.name)
    }

    /// A service account as `NAMESPACE:NAME`.
    pub fn short_user(&self) -> &str {
        self.user.trim_start_matches("system:serviceaccount:")
    }

    /// A conflict that the API server refuses with or without weir, and that its writer retries.
    pub fn is_routine_conflict(&self) -> bool {
        self.rule == RuleId::StaleVersion.name()
    }

    /// Only the rule's `warn` mode let the write through.
    pub fn would_be_refused(&self) -> bool {
        self.spared_by.as_deref() == Some("mode")
    }

    /// It edits a spec, creates or deletes a job, or leaves a restore point.
    pub fn changes_job(&self) -> bool {
        self.restore_point.is_some()
            || match self.effect.as_deref() {
                Some(effect) => effect != "none" || !self.differences().is_empty(),
                None => self.operation != "UPDATE" && self.rule == RuleId::StateLoss.name(),
            }
    }

    pub fn is_objection(&self) -> bool {
        matches!(self.verdict, Verdict::Refused | Verdict::Warned)
    }

    pub fn is_refusal_or_finding(&self) -> bool {
        let is_finding = self.operation == "RECONCILE" || self.rule == RuleId::ConflictStorm.name();
        self.verdict == Verdict::Refused || self.verdict == Verdict::Warned && is_finding
    }
}
