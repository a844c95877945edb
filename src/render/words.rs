//! Joins a diagnostic's parts into sentences.

use crate::policy::core::diagnostic::{Diagnostic, Fix};
use crate::policy::core::text::printable;

/// One line of a message.
pub enum Line {
    Prose(String),
    /// A command, or one item of a list. It is indented, and never broken.
    Whole(String),
}

impl std::fmt::Display for Line {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match self {
            Self::Prose(text) => formatter.write_str(&printable(text)),
            Self::Whole(text) => write!(formatter, "  {}", printable(text)),
        }
    }
}

/// A problem with one field takes one line, and anything else has a line for each step.
pub fn lines(diagnostic: &Diagnostic) -> Vec<Line> {
    if let Some(field) = &diagnostic.field {
        return vec![Line::Prose(format!("{field}: {}", cause(diagnostic)))];
    }
    let end = if diagnostic.details.is_empty() {
        '.'
    } else {
        ':'
    };
    let mut lines = vec![Line::Prose(format!("{}{end}", diagnostic.what))];
    lines.extend(diagnostic.details.iter().cloned().map(Line::Whole));
    for fix in &diagnostic.fixes {
        let end = if fix.command.is_some() { ':' } else { '.' };
        lines.push(Line::Prose(format!("{}{end}", fix.text)));
        lines.extend(
            fix.command
                .iter()
                .map(|command| Line::Whole(command.to_string())),
        );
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
    printable(&text).into_owned()
}

/// What is wrong, after its field.
pub fn problem(diagnostic: &Diagnostic) -> String {
    match &diagnostic.field {
        Some(field) => format!("{field}: {}", diagnostic.what),
        None => diagnostic.what.clone(),
    }
}

/// All its fixes on one line. A command ends without a full stop, so that it can be copied.
pub fn remedy(diagnostic: &Diagnostic) -> String {
    Vec::from_iter(diagnostic.fixes.iter().map(step)).join(" ")
}

/// The whole of it on one line, for an Event or an annotation.
pub fn note(diagnostic: &Diagnostic) -> String {
    let whole = format!("{}. {}", problem(diagnostic), remedy(diagnostic));
    whole.trim_end().to_owned()
}

fn step(fix: &Fix) -> String {
    match &fix.command {
        Some(command) if fix.text.is_empty() => command.to_string(),
        Some(command) => format!("{}: {command}", fix.text),
        None => format!("{}.", fix.text),
    }
}
