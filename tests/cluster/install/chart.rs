//! What the chart renders, and what it refuses.

use serde_json::{Value, json};
use weir_lab::{ControlPlane, Crds, Tool, run, text, yaml_documents};

use super::helm::{self, CONFIGURATIONS, render};
use super::{items, project};

const EVERYTHING: &str = "
trial: true
certificates: {mode: cert-manager}
callers: {pathSecret: 0123456789abcdef0123456789abcdef}
rbac: {namespaced: true, operatorNamespaces: [default]}
config: {registration: {onlyNamespaces: [default, kube-public]}}
networkPolicy: {enabled: true, webhookFrom: [{ipBlock: {cidr: 10.0.0.0/28}}], metricsFrom: [{podSelector: {}}]}
monitoring: {serviceMonitor: {enabled: true, labels: {a: b}}, prometheusRule: {enabled: true}, dashboard: {enabled: true}}
image: {repository: registry.example.org/weir, tag: 20260101}
imagePullSecrets: [{name: pull}]
priorityClassName: high
tolerations: [{operator: Exists}]
podLabels: {team: streaming, app.kubernetes.io/name: other}
podAnnotations: {note: 'a: b'}
extraArgs: [--audit-log=/audit/log]
extraEnv: [{name: WEIR_LOG, value: debug}]
extraVolumes: [{name: audit, emptyDir: {}}]
extraVolumeMounts: [{name: audit, mountPath: /audit}]
";

pub fn some_ca() -> String {
    rcgen::generate_simple_self_signed(["ca".to_owned()])
        .unwrap()
        .cert
        .pem()
}

#[test]
fn helm_lint_accepts_the_chart_and_its_version_is_the_crates() {
    run(Tool::Helm
        .command()
        .args(["lint", "--strict"])
        .arg(project("manifests/chart")))
    .ok();
    let chart = yaml_documents(&super::read("manifests/chart/Chart.yaml")).remove(0);
    assert_eq!(
        [&chart["version"], &chart["appVersion"]],
        [env!("CARGO_PKG_VERSION"); 2]
    );
}

#[test]
fn rendering_twice_gives_the_same_bytes() {
    for values in ["", EVERYTHING] {
        let first = helm::template(values).ok();
        assert!((0..3).all(|_| helm::template(values).ok() == first));
    }
}

#[test]
fn the_api_server_accepts_every_option_with_strict_validation() {
    let plane = ControlPlane::shared();
    for (api_version, kind) in [
        ("cert-manager.io/v1", "Issuer"),
        ("cert-manager.io/v1", "Certificate"),
        ("monitoring.coreos.com/v1", "ServiceMonitor"),
        ("monitoring.coreos.com/v1", "PrometheusRule"),
    ] {
        Crds::install_custom(&plane.admin(), api_version, kind);
    }
    plane
        .admin()
        .ensure(&weir_lab::object("v1", "Namespace", "", helm::NAMESPACE));
    for values in [
        EVERYTHING,
        "{hostNetwork: true, port: 10260, config: {modes: {default: off}}}",
    ] {
        let apply = [
            "apply",
            "--server-side",
            "--dry-run=server",
            "--validate=strict",
            "--warnings-as-errors",
            "-f",
            "-",
        ];
        plane
            .kubectl_with_input(&apply, &helm::template(values).ok())
            .ok();
    }
}

#[test]
fn by_default_two_spread_replicas_with_a_budget_and_no_fixed_user_listen_on_10250() {
    let chart = render("");
    let (pod, container) = (chart.pod(), &chart.pod()["containers"][0]);
    assert_eq!(chart.one("Deployment")["spec"]["replicas"], 2);
    let budget = &chart.one("PodDisruptionBudget")["spec"];
    assert_eq!(
        (&budget["maxUnavailable"], &budget["selector"]),
        (&json!(1), &chart.one("Deployment")["spec"]["selector"])
    );
    assert_eq!(
        pod["topologySpreadConstraints"][0]["topologyKey"],
        "kubernetes.io/hostname"
    );
    assert!(
        ["runAsUser", "runAsGroup", "fsGroup"]
            .iter()
            .all(|key| !pod.to_string().contains(key))
    );
    assert_eq!(container["name"], "weir");
    assert_eq!(container["ports"][0]["containerPort"], 10250);
    assert!(items(&container["args"]).contains(&json!("--listen=[::]:10250")));
    assert!(container["resources"]["requests"]["memory"].is_string());
    assert_eq!(
        chart.one("Service")["spec"]["ipFamilyPolicy"],
        "PreferDualStack"
    );
    assert!(chart.all("NetworkPolicy").is_empty());
}

#[test]
fn the_image_and_the_pods_labels_follow_the_values() {
    let chart = render(EVERYTHING);
    assert_eq!(
        chart.pod()["containers"][0]["image"],
        "registry.example.org/weir:20260101"
    );
    let labels = &chart.one("Deployment")["spec"]["template"]["metadata"]["labels"];
    assert_eq!(
        [&labels["team"], &labels["app.kubernetes.io/name"]],
        ["streaming", "weir"]
    );
    let digest = format!("sha256:{}", "a".repeat(64));
    let pinned = render(&format!("image: {{digest: '{digest}'}}"));
    assert_eq!(
        pinned.pod()["containers"][0]["image"],
        format!("weir@{digest}")
    );
}

#[test]
fn on_the_hosts_network_pods_resolve_services_and_do_not_surge() {
    let chart = render("{hostNetwork: true, port: 10260}");
    assert_eq!(chart.pod()["hostNetwork"], true);
    assert_eq!(chart.pod()["dnsPolicy"], "ClusterFirstWithHostNet");
    assert_eq!(
        chart.one("Deployment")["spec"]["strategy"]["rollingUpdate"]["maxSurge"],
        0
    );
}

#[test]
fn the_network_policy_opens_each_port_to_its_own_peers() {
    let chart = render(EVERYTHING);
    assert_eq!(
        chart.one("NetworkPolicy")["spec"]["ingress"],
        json!([
            {"ports": [{"port": 10250, "protocol": "TCP"}], "from": [{"ipBlock": {"cidr": "10.0.0.0/28"}}]},
            {"ports": [{"port": 8080, "protocol": "TCP"}], "from": [{"podSelector": {}}]},
        ])
    );
}

#[test]
fn a_trial_turns_every_rule_that_is_not_off_to_warn() {
    let chart = render(
        "{trial: true, config: {modes: {stale-status: enforce, crash-loop: off}, namespaces: {a: {modes: {default: enforce}}}}}",
    );
    let config = yaml_documents(chart.config()).remove(0);
    assert_eq!(
        config["modes"],
        json!({"default": "warn", "stale-status": "warn", "crash-loop": "off"})
    );
    assert_eq!(
        config["namespaces"]["a"]["modes"],
        json!({"default": "warn"})
    );
}

#[test]
fn a_change_of_configuration_or_path_secret_restarts_the_pods() {
    let template =
        |values| render(values).one("Deployment")["spec"]["template"]["metadata"].clone();
    assert_ne!(template(""), template("trial: true"));
    let [a, b] = ["a", "b"].map(|letter| format!("callers: {{pathSecret: {}}}", letter.repeat(32)));
    assert_ne!(template(&a), template(&b));
}

#[test]
fn with_cert_manager_one_certificate_is_mounted_and_injected() {
    for (values, issuer, issuers) in [
        ("certificates: {mode: cert-manager}", "weir-ca", 2),
        (
            "certificates: {mode: cert-manager, certManager: {issuerRef: {kind: ClusterIssuer, name: own}}}",
            "own",
            0,
        ),
    ] {
        let chart = render(values);
        let certificate = *chart.all("Certificate").last().unwrap();
        assert_eq!(
            certificate["spec"]["dnsNames"],
            json!(["weir.weir-system.svc"])
        );
        assert_eq!(certificate["spec"]["issuerRef"]["name"], issuer);
        assert_eq!(
            certificate["spec"]["secretName"],
            chart.pod()["volumes"][1]["secret"]["secretName"]
        );
        assert_eq!(chart.all("Issuer").len(), issuers);
        for kind in CONFIGURATIONS {
            let source =
                &chart.one(kind)["metadata"]["annotations"]["cert-manager.io/inject-ca-from"];
            assert_eq!(
                *source,
                format!("weir-system/{}", text(certificate, "/metadata/name"))
            );
        }
    }
}

#[test]
fn with_nothing_to_fill_in_weir_may_read_no_secret_and_patch_no_registration() {
    let chart = render(EVERYTHING);
    let roles = [chart.all("Role"), chart.all("ClusterRole")].concat();
    let verbs_for = |resource: &str| {
        let rules = roles.iter().flat_map(|role| items(&role["rules"]));
        let rules = rules.filter(|rule| items(&rule["resources"]).contains(&json!(resource)));
        Vec::from_iter(rules.map(|rule| rule["verbs"].clone()))
    };
    assert_eq!(verbs_for("secrets"), [Value::Null; 0]);
    assert_eq!(verbs_for("mutatingwebhookconfigurations"), [json!(["get"])]);
}

#[test]
fn rights_follow_the_named_namespaces_unless_a_cluster_role_is_asked_for() {
    let only = "config: {registration: {onlyNamespaces: [a, b]}}";
    for (values, lists_pods_in, gets_pods_in) in [
        (String::new(), &[""][..], &[""][..]),
        (only.to_owned(), &["a", "b"], &[""]),
        (
            "rbac: {operatorNamespaces: [op]}".to_owned(),
            &[""],
            &["op"],
        ),
        (
            format!("{only}\nrbac: {{namespaced: true, operatorNamespaces: [op]}}"),
            &["a", "b"],
            &["op"],
        ),
        (
            format!("{only}\nrbac: {{namespaced: false, operatorNamespaces: [op]}}"),
            &[""],
            &[""],
        ),
    ] {
        let chart = render(&values);
        let places = |verb: &str| {
            let grants = |rule: &Value| {
                rule["resources"] == json!(["pods"]) && items(&rule["verbs"]).contains(&json!(verb))
            };
            let roles = chart
                .0
                .iter()
                .filter(|role| items(&role["rules"]).iter().any(grants));
            Vec::from_iter(roles.map(|role| text(role, "/metadata/namespace")))
        };
        assert_eq!(places("list"), lists_pods_in, "{values}");
        assert_eq!(places("get"), gets_pods_in, "{values}");
    }
}

#[test]
fn the_admission_policies_are_left_out_only_on_request_or_where_kubernetes_has_none() {
    for (flag, expected) in [
        ("--kube-version=1.30.1-eks-1", true),
        ("--set=rbac.admissionPolicy=null", true),
        ("--kube-version=1.29.9", false),
        ("--set=rbac.admissionPolicy=false", false),
    ] {
        let mut helm = Tool::Helm.command();
        let rendered = run(helm
            .args(["template", flag])
            .arg(project("manifests/chart")))
        .ok();
        assert_eq!(
            rendered.contains("kind: ValidatingAdmissionPolicy"),
            expected,
            "{flag}"
        );
    }
}

#[test]
fn values_that_cannot_work_are_refused_with_the_cause() {
    for (values, cause) in [
        ("replicaCount: 3", "replicaCount"),
        ("config: {mode: warn}", "mode"),
        ("config: {modes: {stale-stats: warn}}", "stale-stats"),
        ("config: {modes: {default: audit}}", "enforce"),
        (
            "config: {registration: {timeoutSeconds: 31}}",
            "timeoutSeconds",
        ),
        (
            "config: {registration: {failurePolicy: {stale-version: Fail}}}",
            "stale-version cannot be Fail",
        ),
        (
            "config: {registration: {onlyNamespaces: [weir-system]}}",
            "own namespace is exempt",
        ),
        (
            "config: {staleStatus: {resources: [{group: a.b, resource: c, neverFalls: [\"x'y\"]}]}}",
            "neverFalls",
        ),
        ("hostNetwork: true", "10250 is the kubelet's"),
        (
            "{hostNetwork: true, port: 10260, networkPolicy: {enabled: true}}",
            "does not protect",
        ),
        ("port: 8080", "must differ"),
        ("rbac: {namespaced: true}", "onlyNamespaces"),
        (
            "certificates: {mode: files}",
            "certificates.mode=files needs",
        ),
        ("callers: {clientCA: ca.crt}", "use --set-file"),
        (
            "callers: {clientCA: 'a PRIVATE KEY'}",
            "holds a private key",
        ),
        ("callers: {pathSecret: short}", "pathSecret"),
    ] {
        let refused = helm::template(values);
        assert!(
            refused.code != 0 && refused.stderr.contains(cause),
            "{values}: {}",
            refused.stderr
        );
    }
}

#[test]
fn weir_may_read_the_operators_config_map_and_no_other() {
    let grants = |values: &str| {
        let rendered = render(values);
        let roles = [rendered.all("Role"), rendered.all("ClusterRole")].concat();
        let in_role = |role: &Value| {
            let rules = role["rules"].as_array().unwrap().iter();
            let rules = rules.filter(|rule| rule["resources"] == json!(["configmaps"]));
            Vec::from_iter(rules.map(|rule| {
                json!([
                    role["metadata"]["namespace"],
                    rule["resourceNames"],
                    rule["verbs"]
                ])
            }))
        };
        Vec::from_iter(roles.into_iter().flat_map(in_role))
    };
    let named = "config: {flinkOperator: {configMap: flink/flink-operator-config}}";
    let grant = json!(["flink", ["flink-operator-config"], ["get", "list", "watch"]]);
    assert!(grants(named).contains(&grant));
    let anywhere = json!([null, ["flink-operator-config"], ["get", "list", "watch"]]);
    assert!(grants("").contains(&anywhere));
    let own = grants("config: {flinkOperator: {discover: false}}");
    assert_eq!((own.len(), &own[0][0]), (1, &json!(helm::NAMESPACE)));
    assert_eq!([grants(named).len(), grants("").len()], [2, 2]);
    assert!(
        helm::template("config: {flinkOperator: {configMap: no-namespace}}")
            .stderr
            .contains("configMap")
    );
}
