//! Runs the checks, and tells the problems that weir can prove from those that it cannot.

use super::*;
use crate::policy::flink::{NEWEST_RELEASE, OLDEST_RELEASE};
use crate::policy::guards::invalid_spec::FIELD_TYPE;

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Certainty {
    /// The operator will reject the spec, or fail to deploy it.
    Proven,
    /// That holds under the likeliest release and defaults, but not under all that are possible.
    Likely,
    /// The operator will take the spec.
    FailsLater,
}

/// Errors come first.
pub fn examine<'a>(mut draft: Draft<'a>, object: Node, operator: &'a Operator) -> Examination {
    if draft.sent.canary {
        return Examination::default();
    }
    let mut possible = Vec::from_iter(operator.possible_defaults_in(&draft.sent.namespace));
    draft.is_proven = operator.is_known_in(&draft.sent.namespace)
        && possible.iter().all(|defaults| {
            let selector = defaults.global("kubernetes.operator.label.selector");
            selector.is_none_or(|it| selects(it, object.at("metadata.labels")))
        });
    let mut doubt = "the two files in the operator's ConfigMap disagree about it";
    if !draft.is_proven {
        doubt =
            "weir has no proof of this operator's version and defaults (flinkOperator.configMap)";
        let releases = (OLDEST_RELEASE.1..=NEWEST_RELEASE.1).rev();
        possible = Vec::from_iter(releases.map(|minor| possible[0].as_of(Version(1, minor))));
    }
    let (draft, mut found) = (draft.under(possible[0]), Vec::new());
    for check in CHECKS.iter() {
        let problems = check.run(&draft);
        // A suspended job is not deployed until it is resumed, and that write is judged in its turn.
        let can_refuse =
            check.stage == Validation || (check.stage == Deployment && !draft.spec.is_suspended());
        let certain_fields = |defaults: &Defaults<'a>| {
            let problems = check.run(&draft.under(*defaults)).into_iter();
            let certain = problems.filter(|(_, asked_defaults)| draft.is_proven || !asked_defaults);
            HashSet::<_>::from_iter(certain.map(|(problem, _)| problem.field))
        };
        let others = possible
            .iter()
            .filter(|_| can_refuse && !problems.is_empty());
        let others = Vec::from_iter(others.map(certain_fields));
        // A pod that has run was taken, whatever weir makes of it: another webhook may have mended it.
        let stable = draft
            .stored
            .last_stable
            .known()
            .filter(|_| matches!(check.find, EachPod(_)) && !others.is_empty());
        let disproved = stable.map_or(Vec::new(), |spec| {
            check.run(
                &Draft {
                    spec,
                    ..draft.under(possible[0])
                }
                .under(possible[0]),
            )
        });
        for (problem, _) in problems {
            let certainty = match others.iter().all(|fields| fields.contains(&problem.field)) {
                _ if !can_refuse || disproved.iter().any(|(it, _)| *it == problem) => {
                    Certainty::FailsLater
                }
                true => Certainty::Proven,
                false => Certainty::Likely,
            };
            found.push((certainty, problem));
        }
    }
    found.sort_by_key(|(certainty, _)| *certainty);

    let (mistyped, mut said, mut faulty) = (&draft.spec.mistyped, HashSet::new(), HashSet::new());
    // Two checks can find one fault, a field with a problem needs no further warning, and a mistyped one looks absent.
    found.retain(|(certainty, problem)| {
        let field = problem.field.clone().unwrap_or_default();
        !mistyped
            .iter()
            .any(|it| field.starts_with(it) || it.starts_with(&field))
            && (faulty.insert(field.clone()) || *certainty != Certainty::FailsLater)
            && said.insert((field, problem.what.clone()))
    });
    let doubt = match found.first() {
        None | Some((Certainty::FailsLater, _)) => None,
        _ if is_for_emr(draft.spec.json()) => {
            Some("it has fields of Amazon EMR's operator, whose rules weir does not know")
        }
        Some((certainty, _)) => (*certainty == Certainty::Likely).then_some(doubt),
    };
    let mut problems = Vec::new();
    for (certainty, mut problem) in found {
        if certainty == Certainty::Proven && doubt.is_none() {
            problem.severity = Severity::Error;
        }
        problems.push(problem);
    }
    problems.extend(mistyped.iter().map(|field| Diagnostic {
        id: Some(FIELD_TYPE),
        ..problem(
            field,
            "it is not of the type that Apache's CRD gives it",
            "compare it with kubectl explain",
        )
    }));
    Examination { problems, doubt }
}

/// Whether the operator's selector is certain to match. One with `in` or `notin` is not understood.
fn selects(selector: &str, labels: Node) -> bool {
    let label = |key: &str| labels.get(key.trim()).as_str();
    let holds = |term: &str| match (term.split_once('='), term.strip_prefix('!')) {
        (Some((key, value)), _) => {
            let is_equal =
                label(key.trim_end_matches('!')) == Some(value.trim_start_matches('=').trim());
            is_equal != key.ends_with('!')
        }
        (_, Some(key)) => label(key).is_none(),
        _ => term.is_empty() || label(term).is_some(),
    };
    !selector.contains(['(', '"', '\'']) && selector.split(',').map(str::trim).all(holds)
}
