//! What a command found, and what it could not look at.

use std::{
    collections::BTreeMap,
    fmt::{self, Display},
};

use itertools::Itertools;
use parking_lot::Mutex;
use serde_json::{Value, json};

use crate::policy::core::{Diagnostic, Severity, text::printable};
use crate::render::{Page, words};

#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
pub struct Subject {
    pub namespace: String,
    pub kind: String,
    pub name: String,
}

impl Subject {
    pub fn new(kind: &str, namespace: &str, name: &str) -> Self {
        Self {
            namespace: namespace.into(),
            kind: kind.into(),
            name: name.into(),
        }
    }

    /// As kubectl takes it.
    pub fn reference(&self) -> String {
        format!("{}/{}", self.kind.to_lowercase(), self.name)
    }
}

impl Display for Subject {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        let flag = if self.namespace.is_empty() {
            ""
        } else {
            " -n "
        };
        write!(formatter, "{}{flag}{}", self.reference(), self.namespace)
    }
}

#[derive(Default)]
pub struct Report {
    pub findings: Mutex<Vec<(Subject, Diagnostic)>>,
    /// What was not checked, why, and the gravest finding of a workload that this may hide.
    unchecked: Mutex<BTreeMap<String, (String, Option<Severity>)>>,
}

impl Report {
    pub fn add(&self, subject: &Subject, finding: Diagnostic) {
        self.findings.lock().push((subject.clone(), finding));
    }

    pub fn skip(&self, what: impl Display, why: impl Display, hides: Option<Severity>) {
        let mut unchecked = self.unchecked.lock();
        let (_, gravest) = unchecked
            .entry(what.to_string())
            .or_insert((format!("{why:#}"), None));
        *gravest = gravest.iter().copied().chain(hides).min();
    }

    /// Skips `what` if there is no answer.
    pub fn need<T>(
        &self,
        what: impl Display,
        answer: Result<T, impl Display>,
        hides: Option<Severity>,
    ) -> Option<T> {
        answer.map_err(|why| self.skip(what, why, hides)).ok()
    }

    /// Whether there is a finding of this severity or a graver one.
    pub fn has(&self, least: Severity) -> bool {
        self.findings
            .lock()
            .iter()
            .any(|(_, it)| it.severity <= least)
    }

    /// Whether such a finding of a workload could have gone unseen.
    pub fn may_miss(&self, least: Severity) -> bool {
        self.unchecked
            .lock()
            .values()
            .filter_map(|(_, hides)| *hides)
            .any(|it| it <= least)
    }

    /// `fields`, with `findings` and `unchecked`.
    pub(super) fn to_json(&self, mut fields: Value) -> Value {
        fields["findings"] = Value::from_iter(self.findings.lock().iter().map(|(subject, finding)| {
            json!({
                "check": finding.rule, "severity": finding.severity,
                "namespace": subject.namespace, "kind": subject.kind, "name": subject.name,
                "problem": printable(&words::problem(finding)), "remedy": printable(&words::remedy(finding)),
            })
        }));
        fields["unchecked"] = self
            .unchecked
            .lock()
            .iter()
            .map(|(what, (why, _))| json!({"what": what, "why": printable(why)}))
            .collect();
        fields
    }

    pub(super) fn write_unchecked(&self, page: &mut Page) {
        let lines = self
            .unchecked
            .lock()
            .iter()
            .map(|(what, (why, _))| format!("{what}: {why}"))
            .collect_vec();
        if !lines.is_empty() {
            page.section("Not checked:");
        }
        lines.iter().for_each(|line| page.write(2, line));
    }
}
