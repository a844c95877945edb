//! A Kubernetes object or a saved review, and where it was read.

use super::*;
use crate::manifests;

pub struct Document {
    pub file: String,
    /// The file, and its position in one that holds several.
    pub source: String,
    pub is_from_folder: bool,
    pub root: manifests::Node,
    /// `Kinds::identify` fills in these two.
    pub resource: String,
    pub namespace: Option<String>,
}

impl Document {
    /// Empty unless the field is text.
    pub fn text(&self, path: &str) -> &str {
        self.root.text(path).unwrap_or_default().trim()
    }

    pub fn kind(&self) -> &str {
        self.text("kind")
    }

    /// Empty if it has a `generateName`.
    pub fn name(&self) -> &str {
        self.text("metadata.name")
    }

    pub fn group_and_version(&self) -> (String, String) {
        let whole = self.text("apiVersion");
        let (group, version) = whole.split_once('/').unwrap_or(("", whole));
        (group.to_lowercase(), version.to_lowercase())
    }

    pub fn is_review(&self) -> bool {
        self.kind() == "AdmissionReview"
    }

    pub fn is_flink(&self, resource: &str) -> bool {
        self.resource == resource && self.group_and_version().0 == flink::GROUP
    }

    pub fn describe(&self) -> String {
        let place = self.namespace.iter().map(|it| format!(" in {it}")).join("");
        format!("{}/{}{place}", self.kind().to_lowercase(), self.name())
    }

    /// At the line of a field, or else of its nearest parent.
    pub fn problem(&self, field: &str, severity: Severity, message: String) -> Problem {
        Problem::of_input(
            &self.file,
            Some(self.root.line_of(field)),
            severity,
            message,
        )
    }

    pub fn cannot_check(&self, cause: impl std::fmt::Display) -> Problem {
        let message = format!(
            "cannot check {} (line {}): {cause}",
            self.source, self.root.line
        );
        self.problem("", Severity::Error, message)
    }
}
