//! What a scan found, and what it could not look at.

use std::fmt::Display;

use serde_json::json;
use strum::VariantNames;

use crate::policy::findings::{CHECKS, Finding, Severity};
use crate::policy::json::Node;
use crate::policy::text::{counted, printable};

/// The checks that only a scan makes. It lists them in this order, after those of the FlinkDeployments.
#[derive(Clone, Copy, strum::IntoStaticStr, strum::VariantNames)]
#[strum(serialize_all = "kebab-case")]
pub enum Check {
    ForgottenOverride,
    Installation,
    Certificate,
    OperatorAccount,
    OperatorVersion,
    OperatorConfig,
}

impl Check {
    pub fn error(self, problem: impl Into<String>, remedy: impl Into<String>) -> Finding {
        Finding::new(self.into(), Severity::Error, problem, remedy)
    }

    pub fn warning(self, problem: impl Into<String>, remedy: impl Into<String>) -> Finding {
        Finding::new(self.into(), Severity::Warning, problem, remedy)
    }
}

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

    /// In a list, only a custom resource says what kind it is.
    pub fn of(object: Node<'_>, listed_kind: &str) -> Self {
        let text = |path| object.at(path).as_str();
        Self::new(
            &text("kind").unwrap_or(listed_kind.into()),
            &text("metadata.namespace").unwrap_or_default(),
            &text("metadata.name").unwrap_or_default(),
        )
    }
}

impl Display for Subject {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(formatter, "{}/{}", self.kind.to_lowercase(), self.name)?;
        match self.namespace.as_str() {
            "" => Ok(()),
            namespace => write!(formatter, " -n {namespace}"),
        }
    }
}

#[derive(Default)]
pub struct Report {
    /// How many were scanned, if they could be listed.
    pub flink_deployments: Option<usize>,
    pub findings: Vec<(Subject, Finding)>,
    /// What was not checked, and why.
    unchecked: Vec<(String, String)>,
}

impl Report {
    pub(super) fn push(&mut self, subject: &Subject, mut finding: Finding) {
        finding.problem = printable(&finding.problem).into_owned();
        finding.remedy = printable(&finding.remedy).into_owned();
        self.findings.push((subject.clone(), finding));
    }

    pub(super) fn skip(&mut self, what: impl Display, why: impl Display) {
        let line = |text: String| printable(&text).into_owned();
        self.unchecked
            .push((line(what.to_string()), line(format!("{why:#}"))));
    }

    /// The answer, or else a note that `what` went unchecked.
    pub(super) fn need<T>(&mut self, what: impl Display, answer: anyhow::Result<T>) -> Option<T> {
        answer.map_err(|why| self.skip(what, why)).ok()
    }

    pub(super) fn sort(&mut self) {
        let shared = CHECKS.iter().map(|check| check.rule.name());
        let order: Vec<_> = shared.chain(Check::VARIANTS.iter().copied()).collect();
        self.findings.sort_by_cached_key(|(subject, finding)| {
            let place = order.iter().position(|rule| *rule == finding.rule);
            (place, subject.clone(), finding.to_string())
        });
        self.findings.dedup();
        self.unchecked.sort();
        self.unchecked.dedup_by(|a, b| a.0 == b.0);
    }

    pub fn to_json(&self) -> String {
        let findings = self.findings.iter().map(|(subject, finding)| {
            json!({
                "check": finding.rule,
                "namespace": subject.namespace, "kind": subject.kind, "name": subject.name,
                "problem": finding.problem, "remedy": finding.remedy,
            })
        });
        let unchecked = self
            .unchecked
            .iter()
            .map(|(what, why)| json!({"what": what, "why": why}));
        let report = json!({
            "flinkDeployments": self.flink_deployments,
            "findings": Vec::from_iter(findings),
            "unchecked": Vec::from_iter(unchecked),
        });
        format!("{report:#}\n")
    }

    pub fn to_text(&self, namespace: Option<&str>) -> String {
        let mut text = String::new();
        for (subject, finding) in &self.findings {
            let (rule, problem, remedy) = (finding.rule, &finding.problem, &finding.remedy);
            text += &format!("{rule}  {subject}\n  {problem}.\n  Remedy: {remedy}\n\n");
        }
        if !self.unchecked.is_empty() {
            text += "Not checked:\n";
            for (what, why) in &self.unchecked {
                text += &format!("  {what}: {why}\n");
            }
            text += "\n";
        }
        let scope = match namespace {
            Some(name) => format!("namespace {}", printable(name)),
            None => "all namespaces".into(),
        };
        let scanned = counted(self.flink_deployments.unwrap_or(0), "FlinkDeployment");
        let found = counted(self.findings.len(), "finding");
        text + &format!("Scanned {scanned} in {scope}: {found}.\n")
    }
}
