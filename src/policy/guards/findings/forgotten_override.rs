//! `forgotten-override`: `weir.dev/override` is meant for one operation. Left behind, it keeps a rule from refusing.

use itertools::Itertools;

use super::workload::word;
use super::{Assessment, Finding};
use crate::policy::core::annotations::OVERRIDE;
use crate::policy::core::app::App;
use crate::policy::core::diagnostic::{Diagnostic, Fix, Severity, ShellCommand};
use crate::policy::core::json::Node;
use crate::policy::core::rule_id::RuleId;
use crate::policy::core::text::shorten;

pub const FINDING: Finding = Finding {
    rule: "forgotten-override",
    kinds: &[],
    event: None,
    assess: |evidence| {
        let kind = evidence.workload.profile.kind;
        Ok(Assessment::of(
            evidence
                .object
                .and_then(|object| find(kind.plural, kind.group, object)),
        ))
    },
};

/// Also for a resource that only the configuration names.
pub fn find(plural: &str, group: &str, object: Node<'_>) -> Option<Diagnostic> {
    let value = object
        .at("metadata.annotations")
        .get(OVERRIDE)
        .as_string()?;
    let what = match RuleId::ALL
        .iter()
        .filter(|rule| rule.is_listed_in(&value))
        .join(", ")
    {
        _ if object.at("metadata.deletionTimestamp").is_set() => return None,
        rules if rules.is_empty() => format!(
            "{OVERRIDE} names no rule, so it does nothing: \"{}\"",
            shorten(&value, 60)
        ),
        rules => format!("{OVERRIDE} lets these rules only warn: {rules}"),
    };
    let remove = ShellCommand::new("kubectl annotate")
        .arg(format!("{plural}.{group}"))
        .arg(word(object, "metadata.name"))
        .in_namespace(&word(object, "metadata.namespace"))
        .arg(format!("{OVERRIDE}-"));
    let unless = App::in_git(object).map_or("", |_| "If the annotation is not in Git");
    Some(Diagnostic::new(FINDING.rule, Severity::Warning, what).fix(Fix::run(unless, remove)))
}
