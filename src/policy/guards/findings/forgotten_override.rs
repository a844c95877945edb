//! `forgotten-override`: `weir.dev/override` is meant for one operation. Left behind, it keeps a rule from refusing.

use super::*;
use crate::policy::core::{
    App,
    annotations::{OVERRIDE, lists},
};

pub const FINDING: Finding = Finding {
    rule: "forgotten-override",
    kinds: &[],
    event: None,
    assess: |evidence| {
        let kind = evidence.profile.kind;
        report(find(
            kind.plural,
            kind.group,
            evidence.whole(),
            evidence.config,
        ))
    },
};

/// Also for a resource that only the configuration names.
pub fn find(plural: &str, group: &str, object: Node, config: &dyn Settings) -> Option<Diagnostic> {
    let value = object.annotation(OVERRIDE).as_string()?;
    let what = match config
        .ids()
        .into_iter()
        .filter(|id| lists(object, OVERRIDE, id))
        .join(", ")
    {
        _ if object.at("metadata.deletionTimestamp").is_set() => return None,
        rules if rules.is_empty() => format!(
            "{OVERRIDE} names no rule, so it does nothing: \"{}\"",
            text::shorten(&value, 60)
        ),
        rules => format!("{OVERRIDE} lets these rules only warn: {rules}"),
    };
    let remove = ShellCommand::new("kubectl annotate")
        .arg(format!("{plural}.{group}"))
        .arg(object.text("metadata.name"))
        .in_namespace(object.text("metadata.namespace"))
        .arg(format!("{OVERRIDE}-"));
    let unless = App::in_git(object).map_or("", |_| "If the annotation is not in Git");
    Some(warning(what).run(unless, remove))
}
