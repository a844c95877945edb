//! What a command found, and what it could not look at.

use std::collections::BTreeMap;
use std::fmt::{self, Display};

use serde_json::{Value, json};

use crate::policy::core::diagnostic::{Diagnostic, Severity};
use crate::policy::core::text::printable;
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
}

impl Display for Subject {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "{}/{}", self.kind.to_lowercase(), self.name)?;
        match self.namespace.as_str() {
            "" => Ok(()),
            namespace => write!(formatter, " -n {namespace}"),
        }
    }
}

#[derive(Default)]
pub struct Report {
    pub findings: Vec<(Subject, Diagnostic)>,
    /// What was not checked, why, and the gravest finding of a workload that this may hide.
    unchecked: BTreeMap<String, (String, Option<Severity>)>,
}

impl Report {
    pub fn skip(&mut self, what: impl Display, why: impl Display, hides: Option<Severity>) {
        let (_, gravest) = self
            .unchecked
            .entry(what.to_string())
            .or_insert((format!("{why:#}"), None));
        *gravest = gravest.iter().copied().chain(hides).min();
    }

    /// Whether there is a finding of this severity or a graver one.
    pub fn has(&self, least: Severity) -> bool {
        self.findings
            .iter()
            .any(|(_, finding)| finding.severity <= least)
    }

    /// Whether such a finding of a workload could have gone unseen.
    pub fn may_miss(&self, least: Severity) -> bool {
        self.unchecked
            .values()
            .any(|(_, hides)| hides.is_some_and(|gravest| gravest <= least))
    }

    /// `fields`, with `findings` and `unchecked`.
    pub(super) fn to_json(&self, mut fields: Value) -> String {
        fields["findings"] = Value::from_iter(self.findings.iter().map(|(subject, finding)| {
            json!({
                "check": finding.rule, "severity": finding.severity,
                "namespace": subject.namespace, "kind": subject.kind, "name": subject.name,
                "problem": printable(&words::problem(finding)), "remedy": printable(&words::remedy(finding)),
            })
        }));
        fields["unchecked"] = Value::from_iter(
            self.unchecked
                .iter()
                .map(|(what, (why, _))| json!({"what": what, "why": printable(why)})),
        );
        format!("{fields:#}\n")
    }

    pub(super) fn write_unchecked(&self, page: &mut Page) {
        if !self.unchecked.is_empty() {
            page.section("Not checked:");
        }
        for (what, (why, _)) in &self.unchecked {
            page.write(2, &format!("{what}: {why}"));
        }
    }
}
