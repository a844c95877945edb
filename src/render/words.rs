//! Joins a diagnostic's parts into sentences.

use crate::policy::core::diagnostic::{Diagnostic, Fix};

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
        Some(command) => format!("{}: {command}", fix.text),
        None => format!("{}.", fix.text),
    }
}
