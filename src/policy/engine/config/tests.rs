use super::*;
use crate::policy::flink::Version;

fn error(yaml: &str) -> String {
    format!("{:#}", Config::parse(yaml).unwrap_err())
}

#[test]
fn an_empty_file_or_section_means_the_defaults() {
    for yaml in [
        "",
        "# nothing yet\n",
        "---\n",
        "{}",
        "modes:\nnamespaces:\nregistration:\nstaleStatus:\n  resources:\nflinkOperator:\n  defaults:\n",
    ] {
        let config = Config::parse(yaml).unwrap();
        assert_eq!(
            config.mode("stale-status", "data"),
            Mode::Enforce,
            "{yaml:?}"
        );
        assert!(config.registration.filters);
    }
}

#[test]
fn the_most_specific_mode_wins() {
    let yaml = "modes: {default: Warn, crash-loop: off}\nnamespaces:\n  data: {modes: {default: enforce, stale-status: false}}\n";
    let config = Config::parse(yaml).unwrap();

    assert_eq!(config.mode("stale-status", "other"), Mode::Warn);
    assert_eq!(config.mode("crash-loop", "other"), Mode::Off);
    assert_eq!(config.mode("stale-status", "data"), Mode::Off);
    assert_eq!(config.mode("crash-loop", "data"), Mode::Enforce);
    assert!(!config.is_off_everywhere("crash-loop"));
}

#[test]
fn an_unquoted_version_keeps_its_trailing_zero() {
    assert_eq!(
        Config::parse("flinkOperator: {version: 1.10}")
            .unwrap()
            .flink_operator
            .version_in("any"),
        Version(1, 10)
    );
}

#[test]
fn a_mistake_is_named_with_its_line() {
    for (yaml, cause) in [
        ("mode: warn", "unknown field `mode`"),
        (
            "modes: {stale-statuses: warn}",
            "unknown rule \"stale-statuses\"",
        ),
        ("modes: {default: audit}", "unknown mode \"audit\""),
        ("namespaces: {Team_A: {}}", "not a Kubernetes name"),
        ("registration: {timeoutSeconds: 31}", "1 to 30 seconds"),
        ("flinkOperator: {version: latest}", "not a version"),
        (
            "staleStatus: {resources: [{group: a.io, resource: b, neverFalls: ['x[0]']}]}",
            "no lists",
        ),
        ("modes:\u{a0}{}", "non-breaking space"),
        ("modes: {default: }", "null"),
        ("conflictStorm: {conflicts: 0}", "nonzero"),
    ] {
        let message = error(&format!("# first\r\n\r\n{yaml}\r\n"));
        assert!(
            message.contains(cause) && message.contains("line 3"),
            "{message}"
        );
    }
}

#[test]
fn settings_that_contradict_the_design_are_refused() {
    assert!(
        error("registration: {failurePolicy: {stale-version: Fail}}")
            .contains("stale-version cannot be Fail")
    );
    assert!(
        error("staleStatus: {resources: [{group: flink.apache.org, resource: flinkdeployments}]}")
            .contains("guarded already")
    );
}

#[test]
fn an_error_quotes_no_neighbouring_line() {
    assert!(
        !error("flinkOperator:\n  defaults: {s3.secret-key: hunter2}\n  verison: 1\n")
            .contains("hunter2")
    );
}

#[test]
fn the_usual_chart_names_count_as_operators() {
    let config = Config::default();
    for account in [
        "flink-operator",
        "prod-flink-kubernetes-operator",
        "spark-operator",
        "prod-spark-operator-controller",
    ] {
        assert!(
            config.is_operator(&format!("system:serviceaccount:ops:{account}")),
            "{account}"
        );
    }
    assert!(
        !config.is_operator("system:serviceaccount:flink-operator:default")
            && !config.is_operator("flink-operator")
    );
}

#[test]
fn the_examples_in_the_docs_are_valid_and_the_first_shows_the_defaults() {
    let page = std::fs::read_to_string(concat!(
        env!("CARGO_MANIFEST_DIR"),
        "/docs/configuration.md"
    ))
    .unwrap();
    let examples = page
        .split("```yaml\n")
        .skip(1)
        .map(|rest| rest.split("```").next().unwrap());

    let mut shown = Vec::from_iter(examples.map(|yaml| Config::parse(yaml).unwrap())).remove(0);

    let defaults = Config::default();
    assert_eq!(
        format!("{:?}", shown.operator_leases()),
        format!("{:?}", defaults.operator_leases())
    );
    for account in OPERATORS
        .iter()
        .map(|it| it.status())
        .flat_map(|guard| guard.accounts)
        .chain(&["other"])
    {
        let user = format!("system:serviceaccount:any:{}", account.replace('*', "x"));
        assert_eq!(
            shown.is_operator(&user),
            defaults.is_operator(&user),
            "{user}"
        );
    }
    (
        shown.stale_status.operator_accounts,
        shown.stale_status.leases,
    ) = (None, None);
    assert!(shown.flink_operator.discovers() && defaults.flink_operator.discovers());
    assert_eq!(
        shown.flink_operator.version_in("any"),
        defaults.flink_operator.version_in("any")
    );
    shown.flink_operator = defaults.flink_operator.clone();
    assert_eq!(format!("{shown:?}"), format!("{defaults:?}"));
}
