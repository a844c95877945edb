//! What a scan found, and what it could not look at.

use std::fmt::Display;

use serde_json::{Value, json};
use strum::VariantNames;

use crate::policy::core::json::Node;
use crate::policy::core::rule_id::RuleId;
use crate::policy::core::text::{counted, printable};
use crate::policy::findings::{CHECKS, Finding, Severity};
use crate::render::Page;

/// The checks that only a scan makes. Within a severity it lists them in this order, after those of the workloads.
#[derive(Clone, Copy, strum::IntoStaticStr, strum::VariantNames)]
#[strum(serialize_all = "kebab-case")]
pub enum Check {
    ForgottenOverride,
    Installation,
    Certificate,
    OperatorAccount,
    OperatorVersion,
    OperatorConfig,
    Trial,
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
    pub other_resources: usize,
    pub findings: Vec<(Subject, Finding)>,
    /// What was not checked, and why.
    unchecked: Vec<(String, String)>,
    /// The gravest finding that a workload may have where it was not checked.
    gravest_unchecked: Option<Severity>,
}

impl Report {
    pub(super) fn push(&mut self, subject: &Subject, mut finding: Finding) {
        finding.problem = printable(&finding.problem).into_owned();
        finding.remedy = printable(&finding.remedy).into_owned();
        self.findings.push((subject.clone(), finding));
    }

    pub fn skip(&mut self, what: impl Display, why: impl Display) {
        let line = |text: String| printable(&text).into_owned();
        self.unchecked
            .push((line(what.to_string()), line(format!("{why:#}"))));
    }

    /// The answer, or else a note that `what` went unchecked.
    pub(super) fn need<T>(&mut self, what: impl Display, answer: anyhow::Result<T>) -> Option<T> {
        answer.map_err(|why| self.skip(what, why)).ok()
    }

    /// `hides` is the gravest finding that the missing answer could have given.
    pub(super) fn skip_workload(&mut self, what: impl Display, why: impl Display, hides: Severity) {
        self.gravest_unchecked = Some(
            self.gravest_unchecked
                .map_or(hides, |other| other.min(hides)),
        );
        self.skip(what, why);
    }

    pub(super) fn need_for_workloads<T>(
        &mut self,
        what: impl Display,
        answer: anyhow::Result<T>,
    ) -> Option<T> {
        answer
            .map_err(|why| self.skip_workload(what, why, Severity::Error))
            .ok()
    }

    /// Whether there is a finding of this severity or a graver one.
    pub fn has(&self, least: Severity) -> bool {
        self.findings
            .iter()
            .any(|(_, finding)| finding.severity <= least)
    }

    /// Whether such a finding of a workload could have gone unseen.
    pub fn may_miss(&self, least: Severity) -> bool {
        self.gravest_unchecked
            .is_some_and(|gravest| gravest <= least)
    }

    pub(super) fn sort(&mut self) {
        let shared = CHECKS.iter().map(|check| check.rule.name());
        let shared = shared.chain([RuleId::InvalidSpec, RuleId::StateLoss].map(RuleId::name));
        let order: Vec<_> = shared.chain(Check::VARIANTS.iter().copied()).collect();
        self.findings.sort_by_cached_key(|(subject, finding)| {
            let place = order.iter().position(|rule| *rule == finding.rule);
            (
                finding.severity,
                place,
                subject.clone(),
                finding.to_string(),
            )
        });
        self.findings.dedup();
        self.unchecked.sort();
        self.unchecked.dedup_by(|a, b| a.0 == b.0);
    }

    pub fn unchecked_json(&self) -> Value {
        self.unchecked
            .iter()
            .map(|(what, why)| json!({"what": what, "why": why}))
            .collect()
    }

    pub fn to_json(&self) -> String {
        let findings = self
            .findings
            .iter()
            .map(|(subject, finding)| finding_json(subject, finding));
        let report = json!({
            "flinkDeployments": self.flink_deployments,
            "findings": Vec::from_iter(findings),
            "unchecked": self.unchecked_json(),
        });
        format!("{report:#}\n")
    }

    pub fn write_unchecked(&self, page: &mut Page) {
        if !self.unchecked.is_empty() {
            page.section("Not checked:");
        }
        for (what, why) in &self.unchecked {
            page.write(2, &format!("{what}: {why}"));
        }
    }

    pub fn to_text(&self, namespace: Option<&str>, mut page: Page) -> String {
        for (subject, finding) in &self.findings {
            page.section(&format!("{}  {subject}", finding.rule));
            write_finding(&mut page, 2, finding);
        }
        self.write_unchecked(&mut page);
        let scope = match namespace {
            Some(name) => format!("namespace {name}"),
            None => "all namespaces".into(),
        };
        let mut scanned = counted(self.flink_deployments.unwrap_or(0), "FlinkDeployment");
        if self.other_resources > 0 {
            scanned += &format!(" and {}", counted(self.other_resources, "other resource"));
        }
        let found = counted(self.findings.len(), "finding");
        page.section(&format!("Scanned {scanned} in {scope}: {found}."));
        page.into_text()
    }
}

pub fn finding_json(subject: &Subject, finding: &Finding) -> Value {
    json!({
        "check": finding.rule, "severity": finding.severity,
        "namespace": subject.namespace, "kind": subject.kind, "name": subject.name,
        "problem": finding.problem, "remedy": finding.remedy,
    })
}

pub fn write_finding(page: &mut Page, indent: usize, finding: &Finding) {
    page.write(
        indent,
        &format!("{:?}: {}.", finding.severity, finding.problem),
    );
    page.write(indent, &format!("Remedy: {}", finding.remedy));
}
