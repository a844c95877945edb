//! What the writer is told of a judgement: a refusal's message, and warnings.

use itertools::Itertools;

use super::{
    screen::wrapping,
    words::{self, Line},
};
use crate::policy::core::{Decision, Diagnostic, Severity};
use crate::policy::engine::judge::Judgement;

/// Kubernetes advises this width. Only a command or a path exceeds it.
const WARNING_WIDTH: usize = 120;
/// Past 4,096 characters in all, the API server cuts every warning short. The rest is for the mutating phase.
const ROOM_FOR_WARNINGS: usize = 3400;
/// A spec can hold any number of keys, and a reply should not grow with it.
const MAX_LISTED: usize = 100;

/// It starts with the rule's id. A refusal's leaves out what is only worth a warning.
pub fn message(decision: &Decision) -> String {
    let is_told = |it: &&Diagnostic| !decision.refuses() || it.severity == Severity::Error;
    let told = decision.diagnostics.iter().filter(is_told).collect_vec();
    let is_list = told.len() > 1 && told.iter().all(|it| it.field.is_some());
    let bullet = if is_list { "* " } else { "" };
    let heading = is_list.then(|| format!("the spec has {} faults:", told.len()));
    let lines = told.iter().take(MAX_LISTED).flat_map(|it| words::lines(it));
    let text = heading
        .into_iter()
        .chain(lines.map(|line| format!("{bullet}{line}")))
        .chain((told.len() > MAX_LISTED).then(|| format!("and {} more", told.len() - MAX_LISTED)))
        .chain(excuse(decision))
        .join("\n");
    prefix(decision) + &text
}

pub fn whole_message(judgement: &Judgement) -> String {
    let text = judgement.deciding().map(message).join("\n");
    // With `force: true`, Flux deletes an object whose refusal has either phrase, which a user's own text could supply.
    text.replace("is immutable", "is-immutable")
        .replace("immutable field", "immutable-field")
}

/// Each error's field and its text. For a 422 kubectl prints these in place of the message, so every rule that refuses
/// is among them.
pub fn causes(judgement: &Judgement) -> Vec<(String, String)> {
    let of = |decision: &Decision| {
        let of_field = |it: &Diagnostic| {
            Some((
                it.field.clone()?,
                format!("{} ({})", words::cause(it), decision.rule),
            ))
        };
        let errors = decision.with(Severity::Error).take(MAX_LISTED);
        let causes: Option<Vec<_>> = errors.map(of_field).collect();
        causes.unwrap_or_else(|| vec![("metadata.name".to_owned(), message(decision))])
    };
    judgement.deciding().flat_map(of).collect()
}

/// Short lines that each name their rule. A diagnostic is given whole, or only counted.
pub fn warnings(judgement: &Judgement) -> Vec<String> {
    let (mut all, mut room, mut left_out) = (Vec::new(), ROOM_FOR_WARNINGS, 0);
    for decision in &judgement.decisions {
        let prefix = prefix(decision);
        let excuse = Vec::from_iter(excuse(decision).map(Line::Prose));
        for lines in decision
            .with(Severity::Warning)
            .map(words::lines)
            .chain([excuse])
        {
            let lines = lines
                .iter()
                .flat_map(|line| fit(line, &prefix, &all))
                .collect_vec();
            match room.checked_sub(lines.iter().map(String::len).sum()) {
                Some(left) => room = left,
                None if all.is_empty() => room = 0,
                None => {
                    left_out += 1;
                    continue;
                }
            }

            all.extend(lines);
        }
    }
    all.extend(
        (left_out > 0).then(|| format!("weir left out {left_out} more, which weir check lists.")),
    );
    all
}

fn fit(line: &Line, prefix: &str, sent: &[String]) -> Vec<String> {
    let filled = textwrap::fill(&line.to_string(), wrapping(prefix, Some(WARNING_WIDTH)));
    let wrapped = filled.lines().map(String::from).collect_vec();
    // The API server sends equal lines once, which would stop this one in mid-sentence.
    if matches!(line, Line::Whole(_)) || wrapped.iter().any(|part| sent.contains(part)) {
        return vec![format!("{prefix}{line}")];
    }
    wrapped
}

fn prefix(decision: &Decision) -> String {
    match decision.rule {
        "" => String::new(),
        rule => format!("{rule}: "),
    }
}

pub fn excuse(decision: &Decision) -> Option<String> {
    decision
        .excuse
        .map(|excuse| format!("Admitted because {excuse}."))
}
