//! The dry run by which weir learns that the API server can call it.
//!
//! It creates an Event, which weir may do wherever it guards. Each webhook configuration has one webhook that selects
//! this Event by its label, and weir answers that with a warning, which the API server hands back to the sender.

use super::config::Config;
use crate::policy::core::{Phase, Review};

pub const WEBHOOK: &str = "probe.weir.dev";
pub const LABEL: &str = "weir.dev/probe";
/// Every cluster has it, and the probe's webhook never exempts it.
pub const NAMESPACE: &str = "kube-public";

pub fn is_probe(review: &Review) -> bool {
    review.resource == "events" && review.group.is_empty() && review.object.label(LABEL).is_set()
}

pub fn answer(phase: Phase) -> String {
    format!("weir answered on {}", phase.path())
}

/// The namespaces in which a probe may reach weir. `own` is the one of weir's account.
pub fn namespaces(config: &Config, own: &str) -> Vec<String> {
    let only = &config.registration.only_namespaces;
    let mut namespaces = match only.as_slice() {
        [] => [NAMESPACE, "default", own].map(str::to_owned).into(),
        _ => only.clone(),
    };
    namespaces.retain(|name| name == NAMESPACE || config.guards(name));
    namespaces.dedup();
    namespaces
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_probe_goes_where_the_registration_looks() {
        for (registration, expected) in [
            ("{}", &["kube-public", "default", "own"][..]),
            (
                "{exemptNamespaces: [default, kube-public, own]}",
                &["kube-public"],
            ),
            ("{onlyNamespaces: [a, b], exemptNamespaces: [a]}", &["b"]),
        ] {
            let config = Config::parse(&format!("registration: {registration}")).unwrap();
            assert_eq!(namespaces(&config, "own"), expected);
        }
    }
}
