//! Runs the checks, and tells the problems that weir can prove from those that it cannot.

use std::collections::HashSet;

use super::CHECKS;
use super::draft::{Draft, Written};
use super::table::{Check, Find, Stage};
use crate::policy::core::diagnostic::Diagnostic;
use crate::policy::core::json::Node;
use crate::policy::flink::model::effective::Entry;
use crate::policy::flink::model::memory::Process;

use crate::policy::flink::{Defaults, NEWEST_RELEASE, OLDEST_RELEASE, Operator, Version};

const LABEL_SELECTOR: &str = "kubernetes.operator.label.selector";

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Certainty {
    /// The operator will reject the spec, or fail to deploy it.
    Proven,
    /// That holds for the newest release under stock defaults, and weir does not know this operator.
    UnknownOperator,
    /// That holds under only one of the two files in the operator's ConfigMap.
    FilesDiffer,
    /// The operator will take the spec.
    FailsLater,
}

/// Errors come first.
pub fn examine(written: &Written<'_>, operator: &Operator) -> Vec<(Certainty, Diagnostic)> {
    let (namespace, labels) = (written.namespace, written.labels);
    let selects_it = |defaults: Defaults<'_>| {
        defaults
            .global(LABEL_SELECTOR)
            .is_none_or(|selector| selects(selector, labels))
    };
    let is_proven =
        operator.is_known_in(namespace) && operator.possible_defaults_in(namespace).all(selects_it);
    let likeliest = operator.defaults_in(namespace);
    let defaults = if is_proven {
        likeliest
    } else {
        likeliest.as_of(NEWEST_RELEASE)
    };
    let draft = Draft::new(written, defaults, is_proven);
    let is_suspended = written.spec.is_suspended();

    let mut found = Vec::new();
    for check in CHECKS.iter() {
        let mut problems = run(check, &draft);
        if problems.is_empty() {
            continue;
        }
        // A suspended job is not deployed until it is resumed, and that write is judged in its turn.
        if check.stage == Stage::Later || (check.stage == Stage::Deployment && is_suspended) {
            found.extend(
                problems
                    .drain(..)
                    .map(|(problem, _)| (Certainty::FailsLater, problem)),
            );
            continue;
        }
        let fields_under = |defaults| -> HashSet<_> {
            let problems = run(check, &Draft::new(written, defaults, is_proven)).into_iter();
            let certain = problems.filter(|(_, asked_defaults)| is_proven || !asked_defaults);
            certain.map(|(problem, _)| problem.field).collect()
        };
        let (others, doubt): (Vec<_>, _) = if is_proven {
            (
                operator
                    .possible_defaults_in(namespace)
                    .skip(1)
                    .map(fields_under)
                    .collect(),
                Certainty::FilesDiffer,
            )
        } else {
            let releases = (OLDEST_RELEASE.1..=NEWEST_RELEASE.1)
                .map(|minor| defaults.as_of(Version(1, minor)));
            (
                releases.map(fields_under).collect(),
                Certainty::UnknownOperator,
            )
        };
        found.extend(problems.into_iter().map(|(problem, _)| {
            let always_holds = others.iter().all(|fields| fields.contains(&problem.field));
            (
                if always_holds {
                    Certainty::Proven
                } else {
                    doubt
                },
                problem,
            )
        }));
    }
    without_repeats(found)
}

/// Each problem, and whether other defaults could have hidden it.
fn run(check: &Check, draft: &Draft<'_>) -> Vec<(Diagnostic, bool)> {
    let mut found = Vec::new();
    if !check.kinds.contains(&draft.written.kind)
        || !check.releases.contains(&draft.config.release().1)
    {
        return found;
    }
    let mut note = |problems: &mut dyn Iterator<Item = Diagnostic>| {
        let asked_defaults = draft.config.take_asked_defaults();
        found.extend(problems.map(|problem| {
            (
                Diagnostic {
                    id: Some(check.id),
                    ..problem
                },
                asked_defaults,
            )
        }));
    };
    match check.find {
        Find::Once(find) => note(&mut find(draft).into_iter()),
        Find::Many(find) => note(&mut find(draft).into_iter()),
        Find::EachProcess(find) => {
            for process in Process::BOTH {
                note(&mut find(draft, process).into_iter());
            }
        }
        Find::EachPod(find) => {
            for process in Process::BOTH {
                note(&mut find(draft, &draft.pod(process)).into_iter());
            }
        }
        Find::EachKey(find) => {
            for (key, value) in draft.spec.flink_configuration.iter() {
                note(&mut find(draft, Entry { key, value }).into_iter());
            }
        }
    }
    found
}

/// Two checks can find one fault. And a field with a problem needs no further warning.
fn without_repeats(mut found: Vec<(Certainty, Diagnostic)>) -> Vec<(Certainty, Diagnostic)> {
    found.sort_by_key(|(certainty, _)| *certainty);
    let (mut said, mut faulty) = (HashSet::new(), HashSet::new());
    found.retain(|(certainty, Diagnostic { field, what, .. })| {
        let is_first = faulty.insert(field.clone());
        (is_first || *certainty != Certainty::FailsLater)
            && said.insert((field.clone(), what.clone()))
    });
    found
}

/// Whether the operator's selector is certain to match. One with `in` or `notin` is not understood.
fn selects(selector: &str, labels: Node<'_>) -> bool {
    let label = |key: &str| labels.get(key).as_str();
    let has = |key: &str, value: &str| label(key.trim()).is_some_and(|own| own == value.trim());
    let holds = |term: &str| match (term.split_once("!="), term.split_once('=')) {
        (Some((key, value)), _) => !has(key, value),
        (_, Some((key, value))) => has(key, value.trim_start_matches('=')),
        _ => match term.strip_prefix('!') {
            Some(key) => label(key.trim()).is_none(),
            None => term.is_empty() || label(term).is_some(),
        },
    };
    !selector.contains(['(', '"', '\'']) && selector.split(',').map(str::trim).all(holds)
}
