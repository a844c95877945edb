//! What a scan found, and what it could not look at.

use std::fmt::Display;

use serde::Serialize;

use crate::policy::text::{counted, printable};

/// In the order of the report.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum Check {
    StuckDelete,
    CrashLoop,
    BlockedDelete,
    AdaptiveScheduler,
    ForgottenOverride,
    Installation,
    Certificate,
    OperatorAccount,
    OperatorVersion,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize)]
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
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(formatter, "{}/{}", self.kind.to_lowercase(), self.name)?;
        match self.namespace.as_str() {
            "" => Ok(()),
            namespace => write!(formatter, " -n {namespace}"),
        }
    }
}

#[derive(Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
pub struct Finding {
    check: Check,
    #[serde(flatten)]
    subject: Subject,
    problem: String,
    remedy: String,
}

#[derive(Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
struct Gap {
    what: String,
    why: String,
}

#[derive(Default, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Report {
    /// How many were scanned, if they could be listed.
    pub flink_deployments: Option<usize>,
    pub findings: Vec<Finding>,
    unchecked: Vec<Gap>,
}

impl Report {
    pub fn add(
        &mut self,
        check: Check,
        subject: &Subject,
        problem: impl Display,
        remedy: impl Display,
    ) {
        self.findings.push(Finding {
            check,
            subject: subject.clone(),
            problem: printable(&problem.to_string()).into_owned(),
            remedy: printable(&remedy.to_string()).into_owned(),
        });
    }

    pub fn skip(&mut self, what: impl Display, why: impl Display) {
        self.unchecked.push(Gap {
            what: printable(&what.to_string()).into_owned(),
            why: printable(&format!("{why:#}")).into_owned(),
        });
    }

    /// The answer, or else a note that `what` went unchecked.
    pub fn need<T>(&mut self, what: impl Display, answer: anyhow::Result<T>) -> Option<T> {
        answer.map_err(|why| self.skip(what, why)).ok()
    }

    pub fn sort(&mut self) {
        self.findings.sort();
        self.findings.dedup();
        self.unchecked.sort();
        self.unchecked.dedup_by(|a, b| a.what == b.what);
    }

    pub fn to_json(&self) -> serde_json::Result<String> {
        serde_json::to_string_pretty(self)
    }

    pub fn to_text(&self, namespace: Option<&str>) -> String {
        let mut text = String::new();
        for Finding {
            check,
            subject,
            problem,
            remedy,
        } in &self.findings
        {
            let check = serde_json::json!(check);
            let check = check.as_str().unwrap_or_default();
            text += &format!("{check}  {subject}\n  {problem}.\n  Remedy: {remedy}\n\n");
        }
        if !self.unchecked.is_empty() {
            text += "Not checked:\n";
            for Gap { what, why } in &self.unchecked {
                text += &format!("  {what}: {why}\n");
            }
            text += "\n";
        }
        let scope = namespace.map_or("all namespaces".into(), |name| {
            format!("namespace {}", printable(name))
        });
        let scanned = counted(self.flink_deployments.unwrap_or(0), "FlinkDeployment");
        text + &format!(
            "Scanned {scanned} in {scope}: {}.\n",
            counted(self.findings.len(), "finding")
        )
    }
}
