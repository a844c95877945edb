//! The manual's tables that follow from the code. `cargo xtask docs` puts each between its markers.

use clap::{Arg, Command, CommandFactory};

use crate::cli::Cli;
use crate::policy::core::operator::KnownOperator;
use crate::policy::core::rule::{FailsClosed, Rule};
use crate::policy::core::webhook::Subject;
use crate::policy::engine::config::Config;

/// Each table's name, and its Markdown.
pub fn tables() -> Vec<(String, String)> {
    let rules = table(
        "Rule | Phase | Sees | Can fail closed",
        Config::default().rules().map(rule),
    );
    let mut tables = vec![("rules".to_owned(), rules)];
    tables.extend(Config::default().operators().into_iter().map(checks));
    let flags = |command: &Command| {
        let flags = table(
            "Flag | Default | Meaning",
            command
                .get_arguments()
                .filter(|it| !it.is_hide_set())
                .map(flag),
        );
        (format!("flags of {}", command.get_name()), flags)
    };
    tables.extend(Cli::command().get_subcommands().map(flags));
    tables
}

fn table(columns: &str, rows: impl Iterator<Item = Vec<String>>) -> String {
    let line = "|---".repeat(columns.split('|').count());
    let rows = rows.map(|cells| format!("| {} |\n", cells.join(" | ")));
    format!("| {columns} |\n{line}|\n{}", String::from_iter(rows))
}

fn rule(rule: Box<dyn Rule + '_>) -> Vec<String> {
    let declared = rule.declaration();
    let sees = declared.webhooks.iter().map(|webhook| {
        let resources = match webhook.subject {
            Subject::Statuses { .. } => "the `status` of every guarded resource".to_owned(),
            Subject::Resources { resources, .. } => format!("`{}`", resources.join("`, `")),
        };
        format!("{} of {resources}", webhook.operations.join(", "))
    });
    let fails_closed = match declared.fails_closed {
        FailsClosed::Never => "no",
        FailsClosed::WhenNamed => "by its name",
        FailsClosed::WhenNamedOrByDefault => "by its name, or by `default`",
    };
    vec![
        format!("[`{id}`](#{id})", id = declared.id),
        format!("{:?}", declared.webhooks[0].phase),
        Vec::from_iter(sees).join("; "),
        fails_closed.to_owned(),
    ]
}

/// A row names its kind only if the operator's main one is not checked so.
fn checks(operator: &dyn KnownOperator) -> (String, String) {
    let all = operator.checks();
    let tables = [(true, "Refused"), (false, "Warned of")].map(|(can_refuse, heading)| {
        let checks = all.iter().filter(|check| check.can_refuse == can_refuse);
        let rows = Vec::from_iter(checks.map(|check| {
            let demand = match check.kinds.contains(&all[0].kinds[0]) {
                true => check.demand.clone(),
                false => format!("{}: {}", check.kinds[0].name, check.demand),
            };
            vec![format!("`{}`", check.id), demand]
        }));
        (!rows.is_empty()).then(|| table(&format!("{heading} | Unless"), rows.into_iter()))
    });
    let tables = Vec::from_iter(tables.into_iter().flatten()).join("\n");
    (format!("checks of {}", operator.group()), tables)
}

fn flag(flag: &Arg) -> Vec<String> {
    let value = flag
        .get_value_names()
        .and_then(<[_]>::first)
        .filter(|_| flag.get_action().takes_values());
    let parts = [
        flag.get_short().map(|letter| format!("-{letter},")),
        flag.get_long().map(|word| format!("--{word}")),
        value.map(ToString::to_string),
    ];
    let help = flag.get_help().map(ToString::to_string).unwrap_or_default();
    // A default that is not one value stands in the help.
    let (mut meaning, default) = match help
        .split_once(" [default: ")
        .and_then(|(start, rest)| Some((start, rest.split_once(']')?)))
    {
        Some((start, (default, rest))) => (format!("{start}{rest}"), default.to_owned()),
        None => {
            let values = flag.get_default_values().iter();
            (
                help,
                String::from_iter(values.map(|value| format!("`{}`", value.display()))),
            )
        }
    };
    let choices = Vec::from_iter(
        flag.get_possible_values()
            .iter()
            .map(|choice| format!("`{}`", choice.get_name())),
    );
    if value.is_some() && !choices.is_empty() {
        meaning += &format!(" (one of {})", choices.join(", "));
    }
    let usage = Vec::from_iter(parts.into_iter().flatten()).join(" ");
    vec![format!("`{usage}`"), default, meaning.replace('*', "`*`")]
}
