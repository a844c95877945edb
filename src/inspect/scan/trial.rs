//! A rule in `warn` mode refuses nothing. That is meant for a trial, and is easily left on.

use std::collections::HashSet;

use super::report::{Check, Report, Subject};
use crate::policy::engine::config::{Config, Mode};

/// `namespaces` are those that have a workload.
pub fn check(
    config: &Config,
    scanned: Option<&str>,
    namespaces: &HashSet<String>,
    report: &mut Report,
) {
    let on_trial = |namespace: &str| {
        let rules = config.rules().map(|rule| rule.declaration().id);
        let rules = rules.filter(|rule| config.mode(*rule, namespace) == Mode::Warn);
        Vec::from_iter(rules.map(|rule| rule.name())).join(", ")
    };
    let mut push = |subject: Subject, rules: &str| {
        if !rules.is_empty() {
            let problem = format!(
                "A trial is still on. These rules are in warn mode, and refuse nothing: {rules}"
            );
            let remedy =
                "Read `weir audit --would-refuse --since 7d`, then set their modes to enforce.";
            report.push(&subject, Check::Trial.warning(problem, remedy));
        }
    };
    let general = scanned.map_or_else(|| on_trial(""), |_| String::new());
    push(
        Subject::new("ValidatingWebhookConfiguration", "", "weir"),
        &general,
    );
    let namespaces = namespaces.iter().map(String::as_str).chain(scanned);
    for namespace in namespaces.filter(|namespace| config.guards(namespace)) {
        let rules = on_trial(namespace);
        if rules != general {
            push(Subject::new("Namespace", "", namespace), &rules);
        }
    }
}
