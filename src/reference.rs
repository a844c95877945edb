//! The manual's lists of spec checks. `cargo xtask docs` puts each between its markers.

use itertools::Itertools;

use crate::policy::core::{KnownOperator, operator::ListedCheck};
use crate::policy::engine::catalog::OPERATORS;

/// Each operator's marker, and its Markdown.
pub fn checks() -> Vec<(String, String)> {
    let listed = |it: &dyn KnownOperator| (format!("checks of {}", it.status().group), lists(it));
    Vec::from_iter(OPERATORS.into_iter().map(listed))
}

/// One list for each set of kinds and each outcome.
fn lists(operator: &dyn KnownOperator) -> String {
    let checks = operator.checks();
    let kinds_of = |check: &ListedCheck| check.kinds.iter().map(|kind| kind.name).join(" or ");
    let outcomes = [(true, "is refused"), (false, "gets a warning")];
    let groups = checks.iter().map(kinds_of).unique();
    let mut lists =
        groups
            .cartesian_product(outcomes)
            .filter_map(|(kinds, (can_refuse, outcome))| {
                let lines = String::from_iter(
                    checks
                        .iter()
                        .filter(|check| kinds_of(check) == kinds && check.can_refuse == can_refuse)
                        .map(|check| format!("- `{}`: {}\n", check.id, check.demand)),
                );
                (!lines.is_empty()).then(|| format!("**A {kinds} {outcome} unless:**\n\n{lines}"))
            });
    lists.join("\n")
}
