//! A record as it is read back.

use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};

use jiff::Timestamp;
use serde::Deserialize;
use serde_json::{Map, Value, json};

use crate::policy::core::{Difference, Verdict, text};
use crate::policy::flink::state;
use crate::policy::guards::{conflict_storm, stale_version};

/// Unknown fields are ignored, so that a later weir can add some without a new `v`.
#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Entry {
    /// Log shippers turn `1` into `1.0`, here and in the counts.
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
    pub dropped: Option<f64>,
    /// How many repeats this record stands for, and when the first was. `time` is the last's.
    count: Option<f64>,
    first_time: Option<Timestamp>,
    #[serde(skip)]
    pub is_in_history: bool,
    /// The record as it was written.
    #[serde(skip)]
    pub json: String,
}

/// For a record, or the header of a history.
pub fn is_newer_format(json: &[u8]) -> bool {
    serde_json::from_slice(json).is_ok_and(|it: Value| it["v"].as_f64() > Some(1.0))
}

impl Entry {
    pub fn parse(json: &[u8]) -> Option<Self> {
        let json = str::from_utf8(json).ok()?.to_owned();
        // Log shippers turn empty fields into `null`.
        let without_nulls = || {
            let mut fields: Map<_, _> = serde_json::from_str(&json).ok()?;
            fields.retain(|_, value| !value.is_null());
            Self::deserialize(fields).ok()
        };
        let entry = serde_json::from_str(&json).ok().or_else(without_nulls)?;
        (entry.v == 1.0 && entry.time != Timestamp::default()).then_some(Self { json, ..entry })
    }

    /// This costs a second parse.
    pub fn fields(&self) -> Value {
        Value::Object(serde_json::from_str(&self.json).unwrap_or_default())
    }

    pub fn differences(&self) -> Vec<Difference> {
        Vec::deserialize(&self.fields()["differences"]).unwrap_or_default()
    }

    pub fn patched(self, merge_patch: Value) -> Self {
        let mut fields = self.fields();
        json_patch::merge(&mut fields, &merge_patch);
        Self::parse(fields.to_string().as_bytes()).unwrap_or(self)
    }

    /// Counts a repeat into whichever of the two is later. `with_count_in_json` then makes the JSON agree.
    pub fn fold(self, other: Self) -> Self {
        Self {
            count: Some(self.times() as f64 + other.times() as f64),
            first_time: Some(self.earliest().min(other.earliest())),
            ..std::cmp::max_by_key(self, other, |entry| entry.time)
        }
    }

    pub fn with_count_in_json(self) -> Self {
        let counted = self
            .count
            .map(|_| json!({"count": self.times(), "firstTime": self.first_time}));
        counted.into_iter().fold(self, Self::patched)
    }

    pub fn shifted(self, by: jiff::SignedDuration) -> Self {
        let (time, first) = (self.time + by, self.first_time.map(|first| first + by));
        self.patched(json!({"time": format!("{time:.6}"), "firstTime": first}))
    }

    /// What the history keeps of a long record.
    pub fn abridged(self) -> Self {
        let patch = json!({"message": self.gist(), "differences": self.first_differences(), "overwrittenStatus": null});
        self.patched(patch)
    }

    fn gist(&self) -> std::borrow::Cow<'_, str> {
        text::shorten(&self.message, 1500)
    }

    fn first_differences(&self) -> Value {
        self.differences()
            .iter()
            .take(10)
            .map(|it| json!(it))
            .collect()
    }

    /// Equal for records that repeat each other, abridged or not. It is never stored.
    pub fn likeness(&self) -> u64 {
        // The messages of conflicts differ in every version number.
        let what = if self.is_routine_conflict() {
            Err(&self.last_writer)
        } else {
            Ok(self.gist())
        };
        BuildHasherDefault::<DefaultHasher>::new().hash_one((
            (&self.group, &self.kind, &self.namespace, &self.name),
            (&self.user, &self.operation, &self.subresource, self.dry_run),
            (self.verdict, &self.rule, &self.spared_by, what),
            self.restore_point.as_ref().map(|point| (self.time, point)),
            self.effect.as_ref().map(|_| self.first_differences()),
        ))
    }

    pub fn times(&self) -> u64 {
        self.count.unwrap_or(1.0).max(1.0) as u64
    }

    pub fn earliest(&self) -> Timestamp {
        self.first_time.unwrap_or(self.time)
    }

    /// `flinkdeployment/analytics`, as kubectl takes it.
    pub fn object(&self) -> String {
        let slash = if self.kind.is_empty() { "" } else { "/" };
        self.kind.to_lowercase() + slash + &self.name
    }

    pub fn short_user(&self) -> &str {
        self.user.trim_start_matches("system:serviceaccount:")
    }

    /// The API server refuses it with or without weir, and its writer retries.
    pub fn is_routine_conflict(&self) -> bool {
        self.rule == stale_version::ID
    }

    pub fn is_spared_by(&self, reason: &str) -> bool {
        self.spared_by.as_deref() == Some(reason)
    }

    /// It edits a spec, creates or deletes a job, or leaves a restore point.
    pub fn changes_job(&self) -> bool {
        self.restore_point.is_some()
            || match &self.effect {
                Some(effect) => effect != "none" || !self.differences().is_empty(),
                None => self.operation != "UPDATE" && self.rule == state::RULE_ID,
            }
    }

    pub fn is_objection(&self) -> bool {
        self.verdict >= Verdict::Warned
    }

    pub fn is_refusal_or_finding(&self) -> bool {
        let is_finding = self.operation == "RECONCILE" || self.rule == conflict_storm::ID;
        self.verdict == Verdict::Refused || self.is_objection() && is_finding
    }

    /// Whether it changed something or told someone something.
    pub fn is_worth_keeping(&self, by_flux: bool) -> bool {
        // Flux gets no further than its dry run.
        if self.dry_run {
            return by_flux && self.verdict == Verdict::Refused;
        }
        self.verdict != Verdict::Allowed
            || self.spared_by.is_some()
            || self.operation == "RECONCILE"
            || self.changes_job()
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use crate::audit::tests::refusal;

    #[test]
    fn what_changed_something_or_told_someone_is_kept() {
        for (operation, rule, verdict, effect, is_kept) in [
            ("DELETE", "blocked-delete", "refused", None, true),
            ("UPDATE", "stale-status", "warned", None, true),
            ("UPDATE", "stale-status", "allowed", None, false),
            ("CREATE", "state-loss", "allowed", None, true),
            ("UPDATE", "state-loss", "allowed", Some("none"), false),
            ("UPDATE", "", "allowed", Some("rescale"), true),
            ("RECONCILE", "crash-loop", "allowed", None, true),
        ] {
            let fields =
                json!({"operation": operation, "rule": rule, "verdict": verdict, "effect": effect});
            let entry = refusal("ci", "a/x", 0).patched(fields);
            assert_eq!(entry.is_worth_keeping(false), is_kept, "{entry:?}");
        }
    }

    #[test]
    fn the_only_dry_run_that_is_kept_is_one_that_blocks_flux() {
        for (by_flux, verdict, is_kept) in [
            (true, "refused", true),
            (true, "warned", false),
            (false, "refused", false),
        ] {
            let entry =
                refusal("ci", "a/x", 0).patched(json!({"dryRun": true, "verdict": verdict}));
            assert_eq!(entry.is_worth_keeping(by_flux), is_kept, "{entry:?}");
        }
    }
}
