//! The chart registers exactly what `weir registration` does for the same configuration.

use std::collections::{BTreeMap, BTreeSet};

use serde_json::{Value, json};
use weir_lab::{Output, command, run, scratch_dir, text, yaml_documents};

use super::helm::{NAMESPACE, Rendered, render, template};
use super::items;

/// `files` are flags, each with the contents of its file.
fn registration(config: &str, files: &[(&str, &str)]) -> Output {
    let folder = scratch_dir("registration");
    let mut weir = command(super::WEIR);
    weir.current_dir(folder.path()).args([
        "registration",
        "--service",
        &format!("{NAMESPACE}/weir"),
    ]);
    for (flag, contents) in [("config", config)].iter().chain(files) {
        std::fs::write(folder.path().join(flag), contents).unwrap();
        weir.arg(format!("--{flag}={flag}"));
    }
    run(&mut weir)
}

fn printed_by_weir(config: &str, files: &[(&str, &str)]) -> Vec<Value> {
    yaml_documents(&registration(config, files).ok())
}

fn webhooks(objects: &[Value]) -> BTreeMap<String, &Value> {
    let named = |object: &'_ Value, webhook: &Value| {
        format!(
            "{}/{}/{}",
            text(object, "/kind"),
            text(object, "/metadata/name"),
            text(webhook, "/name")
        )
    };
    let each = objects.iter().flat_map(|object| {
        items(&object["webhooks"])
            .iter()
            .map(move |webhook| (named(object, webhook), webhook))
    });
    each.collect()
}

#[track_caller]
fn assert_same(chart: &Rendered, files: &[(&str, &str)]) {
    let printed = printed_by_weir(chart.config(), files);
    let (of_chart, of_weir) = (webhooks(&chart.0), webhooks(&printed));
    assert_eq!(
        of_chart.keys().collect::<Vec<_>>(),
        of_weir.keys().collect::<Vec<_>>(),
        "{}",
        chart.config()
    );
    let weir_fills_in_the_path = chart.pod().to_string().contains("--path-secret-in");
    for (name, webhook) in of_chart {
        let mut expected = of_weir[&name].clone();
        if weir_fills_in_the_path {
            let service = expected["clientConfig"]["service"].as_object_mut();
            service.unwrap().remove("path");
        }
        assert_eq!(*webhook, expected, "{name} with\n{}", chart.config());
    }
}

#[test]
fn by_default_they_agree_and_exempt_weirs_namespace_and_kube_system() {
    let chart = render("");
    assert_same(&chart, &[]);
    for (chart, exempt) in [
        (chart, json!(["kube-system", NAMESPACE])),
        (
            render("config: {registration: {exemptNamespaces: [a]}}"),
            json!(["a", "kube-system", NAMESPACE]),
        ),
    ] {
        let all = webhooks(&chart.0);
        assert!(all.len() >= 5);
        let selector =
            json!([{"key": "kubernetes.io/metadata.name", "operator": "NotIn", "values": exempt}]);
        assert!(
            all.values()
                .all(|webhook| webhook["namespaceSelector"]["matchExpressions"] == selector)
        );
    }
}

#[test]
fn they_agree_on_each_setting() {
    for config in [
        "registration: {filters: false, timeoutSeconds: 12}",
        "registration: {failurePolicy: {default: Fail}}",
        "registration: {failurePolicy: {default: Fail, blocked-delete: Ignore, stale-version: Ignore}}",
        "registration: {failurePolicy: {stale-status: Fail}}",
        "registration: {exemptNamespaces: [z, weir-system, '123'], onlyNamespaces: [b, a, 'no']}",
        "registration: {exemptNamespaces: [], onlyNamespaces: []}",
        "modes: {adaptive-scheduler: off, stale-version: 'off', stale-status: warn}",
        "registration: {exemptNamespaces: [default, kube-public]}",
        "modes: {default: off}, namespaces: {'*-prod': {modes: {stale-status: warn}}, team-*: {}}",
        "modes: {default: off}",
        "modes: {default: off, blocked-delete: enforce}, namespaces: {a: {modes: {stale-status: warn}}, b: {}}",
        "modes: {default: off}, namespaces: {a: {modes: {default: warn, stale-status: off}}}",
        "namespaces: {a: {modes: {default: off}}}",
    ] {
        assert_same(&render(&format!("config: {{{config}}}")), &[]);
    }
}

#[test]
fn they_agree_on_each_rule_alone_left_out_and_set_to_fail() {
    let rules = offered_for("modes: {unknown: warn}");
    for rule in rules.iter().filter(|rule| *rule != "default") {
        let fail = format!("failurePolicy: {{{rule}: Fail}}");
        let mut configs = vec![
            format!("modes: {{default: off, {rule}: warn}}"),
            format!(
                "modes: {{{rule}: off}}, registration: {{filters: false, failurePolicy: {{default: Fail}}}}"
            ),
        ];
        let named = format!("registration: {{{fail}}}");
        if registration(&named, &[]).code == 0 {
            configs.extend([
                format!("modes: {{{rule}: off}}, {named}"),
                format!("registration: {{filters: false, {fail}}}"),
                named,
            ]);
        } else {
            let refused = template(&format!("config: {{{named}}}")).stderr;
            assert!(
                refused.contains(&format!("{rule} cannot be Fail")),
                "{refused}"
            );
        }
        for config in configs {
            assert_same(&render(&format!("config: {{{config}}}")), &[]);
        }
    }
}

#[test]
fn they_agree_on_configured_resources() {
    let chart = render(
        "
config:
  registration: {failurePolicy: {default: Fail}}
  staleStatus:
    resources:
      - {group: example.org, resource: widgets}
      - {group: example.org, resource: gadgets, neverFalls: []}
      - group: other.example.org
        resource: widgets
        neverFalls: [.status.last-run.time, status.count, a.b.c.d.e.f.g.h.i.j, a.observedGeneration]
        neverCleared: [id, key1.key0, observedGeneration]
",
    );
    assert!(
        webhooks(&chart.0)
            .keys()
            .any(|name| name.contains("gadgets"))
    );
    assert_same(&chart, &[]);
}

#[test]
fn they_agree_on_a_path_secret_and_a_ca_of_ones_own() {
    let (secret, ca) = ("0123456789abcdef0123456789abcdef", super::chart::some_ca());
    let values = json!({
        "callers": {"pathSecret": secret},
        "certificates": {"mode": "files", "files": {"secretName": "own", "caBundle": format!("\u{feff}{}", ca.replace('\n', "\r\n"))}},
    });
    assert_same(
        &render(&values.to_string()),
        &[("path-secret-file", secret), ("ca-file", &ca)],
    );
}

/// The names that weir offers when it meets an unknown one.
fn offered_for(config: &str) -> BTreeSet<String> {
    let failed = registration(config, &[]);
    let (_, offered) = failed.stderr.split_once("expected one of").unwrap();
    let offered = offered
        .split(" at line")
        .next()
        .unwrap()
        .replace(", or ", ", ");
    offered
        .split(',')
        .map(|name| name.trim().trim_matches('`').to_owned())
        .collect()
}

#[test]
fn the_schema_knows_the_same_rules_and_settings_as_weir() {
    let schema: Value =
        serde_json::from_str(&super::read("manifests/chart/values.schema.json")).unwrap();
    let rules = items(&schema["definitions"]["ruleOrDefault"]["enum"]).iter();
    assert_eq!(
        offered_for("modes: {unknown: warn}"),
        rules.map(|rule| text(rule, "").to_owned()).collect()
    );
    let keys = |section: &Value| {
        section["properties"]
            .as_object()
            .unwrap()
            .keys()
            .cloned()
            .collect()
    };
    let config = &schema["properties"]["config"];
    assert_eq!(offered_for("unknown: 1"), keys(config));
    assert_eq!(
        offered_for("registration: {unknown: 1}"),
        keys(&config["properties"]["registration"])
    );
}
