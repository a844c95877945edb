//! The alert rules under promtool, and the dashboard's queries on a real Prometheus that scrapes weir.

use std::collections::BTreeSet;
use std::fs;

use serde_json::{Value, json};
use weir_lab::{
    ControlPlane, Http, Process, Tool, eventually, free_port, run, scratch_dir, text,
    yaml_documents,
};

use super::helm::render;
use super::release::Release;
use super::{exercise, items, project, read};

/// The one metric that names objects.
const OFF_BY_DEFAULT: &str = "weir_finding";

fn alerts(rules: &Value) -> impl Iterator<Item = &Value> {
    items(&rules["groups"])
        .iter()
        .flat_map(|group| items(&group["rules"]))
}

fn metrics_in(query: &str) -> impl Iterator<Item = &str> {
    query
        .split(|c: char| !c.is_ascii_alphanumeric() && c != '_')
        .filter(|word| word.starts_with("weir_"))
}

#[test]
fn promtool_sees_each_alert_fire_and_stay_quiet() {
    let tests = "tests/cluster/install/alerts.yaml";
    run(Tool::Promtool
        .command()
        .args(["test", "rules"])
        .arg(project(tests)))
    .ok();

    let tests = yaml_documents(&read(tests)).remove(0);
    let rules = yaml_documents(&read("manifests/chart/files/alerts.yaml")).remove(0);
    for name in alerts(&rules).map(|alert| &alert["alert"]) {
        let checks = items(&tests["tests"])
            .iter()
            .flat_map(|test| items(&test["alert_rule_test"]));
        let own = checks.filter(|check| check["alertname"] == *name);
        let outcomes: BTreeSet<_> = own
            .map(|check| items(&check["exp_alerts"]).is_empty())
            .collect();
        assert_eq!(
            outcomes.len(),
            2,
            "{name} needs a case where it fires and one where it does not"
        );
        assert!(
            read("docs/monitoring.md").contains(text(name, "")),
            "{name} is not in the docs"
        );
    }
}

#[test]
fn each_alert_links_to_a_section_of_the_runbook() {
    let url = "https://wiki.example.org/weir/runbook.md";
    let chart = render(&format!(
        "monitoring: {{prometheusRule: {{enabled: true, runbookUrl: '{url}'}}}}"
    ));
    let runbook = read("docs/runbook.md").to_lowercase().replace('\'', "");
    let links: BTreeSet<_> = runbook
        .lines()
        .filter_map(|line| line.strip_prefix("## "))
        .map(|heading| format!("{url}#{}", heading.replace(' ', "-")))
        .collect();
    for alert in alerts(&chart.one("PrometheusRule")["spec"]) {
        assert!(
            links.contains(text(alert, "/annotations/runbook_url")),
            "{alert}"
        );
    }
}

#[test]
fn the_service_monitor_selects_the_services_ops_port_as_the_job_weir() {
    let chart =
        render("monitoring: {serviceMonitor: {enabled: true, labels: {release: prometheus}}}");
    let (monitor, service) = (chart.one("ServiceMonitor"), chart.one("Service"));
    let labels = &service["metadata"]["labels"];
    assert_eq!(monitor["metadata"]["labels"]["release"], "prometheus");
    assert_eq!(labels[text(monitor, "/spec/jobLabel")], "weir");
    assert!(
        monitor["spec"]["selector"]["matchLabels"]
            .as_object()
            .unwrap()
            .iter()
            .all(|(key, value)| labels[key] == *value)
    );
    let port = items(&service["spec"]["ports"])
        .iter()
        .find(|port| port["name"] == monitor["spec"]["endpoints"][0]["port"]);
    assert_eq!(
        port.unwrap()["targetPort"],
        chart.pod()["containers"][0]["readinessProbe"]["httpGet"]["port"]
    );
}

#[test]
fn every_dashboard_query_and_alert_finds_its_metrics_in_a_real_prometheus() {
    let plane = ControlPlane::shared();
    let namespace = plane.namespace("monitored");
    let release = Release::install(
        plane,
        &json!({"config": {"registration": {"onlyNamespaces": [namespace]}}}),
    );
    let pods = release.start_pods();
    let chart = render("monitoring: {prometheusRule: {enabled: true}, dashboard: {enabled: true}}");
    let rules = &chart.one("PrometheusRule")["spec"];
    let dashboard = chart
        .all("ConfigMap")
        .into_iter()
        .find_map(|map| map["data"]["weir.json"].as_str());
    let dashboard: Value = serde_json::from_str(dashboard.unwrap()).unwrap();

    let folder = scratch_dir("prometheus");
    let targets: Vec<_> = pods
        .iter()
        .map(|pod| pod.ops.url().trim_start_matches("http://"))
        .collect();
    let config = json!({
        "global": {"scrape_interval": "2s", "evaluation_interval": "2s"},
        "rule_files": ["rules.yaml"],
        "scrape_configs": [{"job_name": "weir", "static_configs": [{"targets": targets, "labels": {"namespace": super::helm::NAMESPACE}}]}],
    });
    fs::write(folder.path().join("prometheus.yml"), config.to_string()).unwrap();
    fs::write(folder.path().join("rules.yaml"), rules.to_string()).unwrap();
    let address = format!("127.0.0.1:{}", free_port());
    let mut command = Tool::Prometheus.command();
    command.current_dir(folder.path()).args([
        "--config.file=prometheus.yml",
        "--storage.tsdb.path=data",
        "--web.listen-address",
        &address,
    ]);
    let (process, prometheus) = (
        Process::start("prometheus", command),
        Http::new(&format!("http://{address}")),
    );
    process.wait_until("it is ready", || prometheus.answers("/-/ready"));
    let has_samples = |query: &str| {
        let form: String = query.bytes().map(|byte| format!("%{byte:02x}")).collect();
        let result = prometheus.get(&format!("/api/v1/query?query={form}")).ok();
        items(&result["data"]["result"])
            .iter()
            .any(|sample| sample["value"][1] != "NaN")
    };

    let api = plane.admin();
    exercise::everything(plane, &namespace, &plane.namespace("operator"));
    let cluster = weir_lab::object(
        weir_lab::fixtures::FLINK_API,
        "FlinkDeployment",
        &namespace,
        "etl",
    );

    let queries: Vec<_> = items(&dashboard["panels"])
        .iter()
        .flat_map(|panel| items(&panel["targets"]))
        .map(|target| text(target, "/expr"))
        .collect();
    assert!(queries.len() >= 10);
    for query in &queries {
        let query = query
            .replace("$__rate_interval", "5m")
            .replace("$namespace", ".*");
        if metrics_in(&query).any(|metric| metric == OFF_BY_DEFAULT) {
            assert!(!has_samples(&query), "{query} names a job");
            continue;
        }
        eventually(&format!("{query} has a result"), || {
            api.dry_run().delete(&cluster);
            has_samples(&query)
        });
    }
    let used = alerts(rules)
        .map(|alert| text(alert, "/expr"))
        .chain(queries)
        .flat_map(metrics_in)
        .filter(|metric| *metric != OFF_BY_DEFAULT);
    for metric in used.collect::<BTreeSet<_>>() {
        assert!(has_samples(metric), "weir exports no {metric}");
    }
    eventually("the crash loop's alert is pending", || {
        has_samples(r#"ALERTS{alertname="FlinkJobManagerCrashLoop"}"#)
    });

    let exported = pods[0].ops.get("/metrics");
    assert!(
        !exported.message().contains(&namespace) && !exported.message().contains("\"etl\""),
        "a label names an object"
    );
    for family in exported
        .message()
        .lines()
        .filter_map(|line| line.strip_prefix("# TYPE ")?.split(' ').next())
    {
        assert!(
            read("docs/monitoring.md").contains(family),
            "{family} is not in the docs"
        );
    }
}
