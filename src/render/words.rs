//! Joins a diagnostic's parts into sentences.

use itertools::Itertools;

use crate::policy::core::{Diagnostic, Fix, text::printable};

#[derive(strum::Display)]
pub enum Line {
    #[strum(to_string = "{0}")]
    Prose(String),
    /// A command, or one item of a list. It is never broken.
    #[strum(to_string = "  {0}")]
    Whole(String),
}

/// A problem with one field takes one line, and anything else has a line for each step.
pub fn lines(diagnostic: &Diagnostic) -> Vec<Line> {
    if let Some(field) = &diagnostic.field {
        return vec![Line::Prose(format!(
            "{}: {}",
            printable(field),
            cause(diagnostic)
        ))];
    }
    let mut lines = Vec::new();
    let mut add = |text, items: Vec<String>| {
        let end = if items.is_empty() { '.' } else { ':' };
        lines.push(Line::Prose(format!("{}{end}", printable(text))));
        lines.extend(items.iter().map(|it| Line::Whole(printable(it).into())));
    };
    add(&diagnostic.what, diagnostic.details.clone());
    for Fix { text, command } in &diagnostic.fixes {
        add(text, command.iter().map(ToString::to_string).collect());
    }
    lines
}

/// What is wrong with its field, the fix, and the check's id.
pub fn cause(diagnostic: &Diagnostic) -> String {
    let mut text = diagnostic.what.clone();
    for fix in &diagnostic.fixes {
        text += &format!("; {}", fix.text);
        text.extend(fix.command.iter().map(|command| format!(": {command}")));
    }
    text.extend(diagnostic.id.map(|id| format!(" [{id}]")));
    printable(&text).into()
}

pub fn problem(diagnostic: &Diagnostic) -> String {
    diagnostic.field.iter().chain([&diagnostic.what]).join(": ")
}

/// All its fixes on one line. A command ends without a full stop, so that it can be copied.
pub fn remedy(diagnostic: &Diagnostic) -> String {
    let step = |Fix { text, command }: &Fix| match command {
        Some(command) if text.is_empty() => command.to_string(),
        Some(command) => format!("{text}: {command}"),
        None => format!("{text}."),
    };
    diagnostic.fixes.iter().map(step).join(" ")
}

/// The whole of it on one line, for an Event or an annotation.
pub fn note(diagnostic: &Diagnostic) -> String {
    format!("{}. {}", problem(diagnostic), remedy(diagnostic))
        .trim_end()
        .into()
}
