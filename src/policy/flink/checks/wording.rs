//! Puts problems into a decision.

use super::draft::Problem;
use super::proof::Certainty;
use crate::policy::core::decision::{Cause, Decision, StatusCode};
use crate::policy::core::rule_id::RuleId;
use crate::policy::core::text;

/// A spec can hold any number of keys, and a reply should not grow with it.
pub const MAX_PROBLEMS: usize = 100;
/// The API server cuts warnings off at 4 KiB in all.
const MAX_WARNED: usize = 6;
/// What is left of a warning's line after the rule's name.
const WIDTH: usize = 105;

pub fn cause(problem: &Problem) -> Cause {
    Cause {
        field: text::printable(&problem.field).into_owned(),
        message: text::printable(&format!("{}; {}", problem.what, problem.fix)).into_owned(),
    }
}

fn causes(problems: &[Problem]) -> Vec<Cause> {
    problems.iter().take(MAX_PROBLEMS).map(cause).collect()
}

fn rest(problems: &[Problem], listed: usize, hint: &str) -> Option<String> {
    let more = problems
        .len()
        .checked_sub(listed)
        .filter(|more| *more > 0)?;
    Some(format!("and {more} more{hint}"))
}

pub fn refusal(found: Vec<(Certainty, Problem)>) -> Decision {
    let proven = found
        .iter()
        .filter(|(certainty, _)| *certainty == Certainty::Proven)
        .count();
    let problems: Vec<_> = found.into_iter().map(|(_, problem)| problem).collect();
    let (errors, warnings) = problems.split_at(proven);
    let listed = causes(errors);
    let lines = listed.iter().map(Cause::to_string);
    let message = Vec::from_iter(lines.chain(rest(errors, MAX_PROBLEMS, ""))).join("\n");
    Decision {
        code: StatusCode::Invalid,
        causes: listed,
        lesser_causes: causes(warnings),
        ..Decision::refuse(RuleId::InvalidSpec, &message)
    }
}

/// `excuse` says why an error among them is no refusal.
pub fn warning(problems: Vec<Problem>, excuse: Option<&str>) -> Decision {
    // A long line is wrapped anyway, so it may as well break before the fix.
    let line = |Problem { field, what, fix }: &Problem| {
        let [field, what, fix] = [field, what, fix].map(|part| text::printable(part));
        let fits = field.len() + what.len() + fix.len() + 4 <= WIDTH;
        format!("{field}: {what};{}{fix}", if fits { ' ' } else { '\n' })
    };
    let lines = problems
        .iter()
        .take(MAX_WARNED)
        .map(line)
        .chain(rest(&problems, MAX_WARNED, ", which weir check lists"))
        .chain(excuse.map(|excuse| format!("Admitted because {excuse}.")));
    Decision {
        causes: causes(&problems),
        ..Decision::warn(RuleId::InvalidSpec, &Vec::from_iter(lines).join("\n"))
    }
}
