//! `weir check` as a step in CI.

use serde_json::{Value, json};
use weir_lab::{fixtures, text, yaml_documents};

use super::checked::{check, edit, gist, live, results, with};

const ORDERS: &str = "\
# The orders job
apiVersion: flink.apache.org/v1beta1
kind: FlinkDeployment
metadata:
  name: orders
spec:
  image: shop/flink:1.20
  flinkVersion: v1_20
  serviceAccount: flink
  flinkConfiguration:
    state.checkpoints.dir: s3://state/checkpoints
    state.savepoints.dir: s3://state/savepoints
  jobManager:
    resource: {cpu: 1, memory: 2g}
  taskManager:
    resource:
      memory: 2g
  job:
    jarURI: local:///orders.jar
    parallelism: 2
    upgradeMode: savepoint
";
const PRUNE: [&str; 5] = ["--old", "main", "--new", "branch", "--prune"];

/// Has a stray field on line 18.
fn with_stray_cpu() -> String {
    ORDERS.replace("      memory: 2g\n", "      memory: 2g\n    cpu: 1\n")
}

fn session() -> [String; 2] {
    let release = json!({"metadata": {"annotations": {"meta.helm.sh/release-name": "a", "meta.helm.sh/release-namespace": "team-a"}}});
    [
        fixtures::session_cluster("team-a", "analytics"),
        fixtures::session_job("team-a", "clicks", "analytics"),
    ]
    .map(|object| with(&object, release.clone()).to_string())
}

#[test]
fn a_clean_run_prints_one_line_and_passes_at_any_severity() {
    let [cluster, job] = session();
    let files = [
        ("a/job.json", &*job),
        ("a/cluster.json", &cluster),
        ("a/orders.yaml", ORDERS),
    ];
    for args in [&["a"][..], &["--old", "a", "--new", "a", "--prune"]] {
        let printed = check(&files, &[args, &["--fail-on", "note"]].concat()).ok();
        assert!(
            printed.starts_with("3 writes: ") && printed.lines().count() == 1,
            "{printed}"
        );
    }
}

#[test]
fn the_plan_says_what_happens_to_each_job_and_why() {
    let [cluster, job] = session();
    let edited = ORDERS
        .replace("flink:1.20", "flink:1.20.1")
        .replace("      memory: 2g", "      memory: 4g");
    let files = [
        ("main/orders.yaml", ORDERS),
        ("main/cluster.json", &cluster),
        ("main/job.json", &job),
        (
            "branch/a.json",
            &cluster.replace("flink:1.20", "flink:1.20.1"),
        ),
        ("branch/b.json", &job),
        ("branch/orders.yaml", &edited),
    ];
    let results = results(&files, &PRUNE);
    let effects = Vec::from_iter(results.iter().map(|result| text(result, "/effect")));
    assert_eq!(effects, ["restart-cluster", "none", "restart-with-state"]);
    let printed = check(&files, &PRUNE).ok();
    let step = "  orders restarts from a savepoint: image, taskManager.resource.memory (default, branch/orders.yaml:2)\n";
    assert!(
        printed.contains(step) && printed.contains("Its jobs: clicks"),
        "{printed}"
    );
    assert!(!printed.contains("\n  clicks "), "{printed}");
}

#[test]
fn a_pruned_cluster_is_refused_only_while_a_job_stays_on_it() {
    let [cluster, job] = session();
    let deletes = |branch: &str| {
        let files = [
            ("main/cluster.json", &*cluster),
            ("main/job.json", &job),
            ("branch/a.json", branch),
        ];
        let mut results = results(&files, &PRUNE);
        results.retain(|result| result["operation"] == "DELETE" && result["name"] == "analytics");
        (
            gist(&results).concat(),
            text(&results[0], "/message").contains("clicks"),
        )
    };
    assert_eq!(
        deletes(&job),
        ("DELETE: refused blocked-delete".into(), true)
    );
    for branch in ["", &job.replace("team-a", "team-b")] {
        assert_eq!(
            deletes(branch),
            ("DELETE: allowed blocked-delete".into(), false)
        );
    }
}

#[test]
fn a_protected_job_in_the_input_stops_a_restart_of_its_cluster() {
    let [cluster, job] = session();
    let protection = json!({"metadata": {"annotations": {"weir.dev/protect-state": "true"}}});
    let job = with(&serde_json::from_str(&job).unwrap(), protection).to_string();
    let files = [
        ("cluster", &cluster),
        ("job", &job),
        ("new", &cluster.replace("flink:1.20", "flink:1.20.1")),
        (
            "operator",
            &fixtures::operator_config("flink", "1.15.0", "").to_string(),
        ),
    ];
    // Without the operator's defaults, high availability may yet bring the job back.
    for (more, verdict) in [(&["operator"][..], "refused"), (&[], "warned")] {
        let results = results(
            &files,
            &[&["--old", "cluster", "--old", "job", "new"], more].concat(),
        );
        assert_eq!(gist(&results), [format!("UPDATE: {verdict} state-loss")]);
    }
}

#[test]
fn the_token_for_two_trees_is_the_one_for_the_stored_object() {
    let old = yaml_documents(ORDERS).remove(0);
    let new = with(
        &old,
        json!({"spec": {"image": "shop/flink:1.20.1", "job": {"upgradeMode": null}}}),
    );
    let defaults = json!({"spec": {"job": {"args": [], "state": "running"}, "jobManager": {"replicas": 1, "resource": {"cpu": 1.0}}}});
    let [of_trees, of_stored] = [old.clone(), live(&with(&old, defaults))].map(|old| {
        let refused = edit(&old, &new, &[]);
        assert_eq!(gist(&refused), ["UPDATE: refused state-loss"]);
        let words = text(&refused[0], "/message").split(|c: char| !c.is_alphanumeric() && c != '-');
        words
            .filter(|word| word.starts_with("loss-"))
            .map(str::to_owned)
            .next()
            .unwrap()
    });
    assert_eq!(of_trees, of_stored);
    let approved = with(
        &new,
        json!({"metadata": {"annotations": {"weir.dev/accept-state-loss": of_trees}}}),
    );
    assert_ne!(edit(&old, &approved, &[])[0]["verdict"], "refused");
}

#[test]
fn a_protected_job_is_created_in_silence_and_the_end_of_its_protection_is_shown() {
    let open = yaml_documents(ORDERS).remove(0);
    let protected = with(
        &open,
        json!({"metadata": {"annotations": {"weir.dev/protect-state": "true"}}}),
    );
    let files = [
        ("protected", protected.to_string()),
        ("open", open.to_string()),
    ];
    assert_eq!(results(&files, &["protected"])[0]["problems"], json!([]));
    let printed = check(&files, &["--old", "protected", "open"]).ok();
    assert!(printed.contains("protection is lifted"), "{printed}");
}

#[test]
fn nothing_is_pruned_while_a_new_file_cannot_be_read() {
    let [cluster, job] = session();
    let files = [
        ("main/a.json", &*cluster),
        ("branch/a.json", &cluster[..40]),
        ("branch/b.json", &job),
    ];
    let output = check(&files, &PRUNE);
    assert_eq!(output.code, 2, "{output}");
    assert!(
        output
            .stdout
            .contains("not judged as a delete: flinkdeployment/analytics"),
        "{output}"
    );
}

#[test]
fn a_template_is_named_and_the_rest_is_still_checked() {
    let files = [
        ("a/orders.yaml", ORDERS),
        ("a/templates/s.yaml", "a: b\nname: {{ .Release.Name }}"),
    ];
    let output = check(&files, &["a", "-o", "json"]);
    let report: Value = serde_json::from_str(&output.stdout).unwrap();
    assert_eq!(
        (output.code, &report["results"][0]["name"]),
        (2, &json!("orders"))
    );
    assert_eq!(report["unreadable"][0]["line"], 2);
    assert!(
        output.stderr.contains("a/templates/s.yaml") && output.stderr.contains("render it first"),
        "{output}"
    );
    check(&files, &["a", "--exclude", "templates"]).ok();
}

#[test]
fn patches_and_a_charts_templates_are_left_out_with_a_note() {
    let patch = "apiVersion: flink.apache.org/v1beta1\nkind: FlinkDeployment\nmetadata: {name: orders}\nspec: {image: a}";
    let kustomization = "resources: [../base]\npatches: [{path: a.yaml}, {patch: inline}]\npatchesStrategicMerge: [../parts/b.yaml]";
    let files = [
        ("base/orders.yaml", ORDERS),
        ("chart/Chart.yaml", "name: a"),
        ("chart/templates/deep/c.yaml", "name: {{ .Release.Name }}"),
        ("parts/b.yaml", patch),
        ("prod/a.yaml", patch),
        ("prod/kustomization.yaml", kustomization),
    ];
    let printed = check(&files, &["."]).ok();
    let note = "render them to check them: ./chart/templates/deep/c.yaml, ./parts/b.yaml, ./prod/a.yaml.\n1 write: ";
    assert!(printed.contains(note), "{printed}");
    assert!(
        check(&files, &["prod/a.yaml"])
            .ok()
            .contains("prod/a.yaml.\n0 writes")
    );
    let unlisted = check(&files[..5], &["prod/a.yaml"]);
    assert!(
        unlisted.code == 1 && unlisted.stdout.contains("[service-account]"),
        "{unlisted}"
    );
}

#[test]
fn a_name_from_a_pull_request_is_no_command_to_the_runner_and_no_link() {
    let stray = with_stray_cpu().replace("    cpu: 1\n", "    \"[a](b) ##[error]{0}\": 1\n");
    let files = [("::stop-commands::x", stray)];
    let printed = check(&files, &["::stop-commands::x"]).ok();
    assert!(printed.contains("  \\::stop-commands::x:18"), "{printed}");
    assert!(
        !printed.contains("##[")
            && printed
                .lines()
                .all(|line| !line.trim_start().starts_with("::")),
        "{printed}"
    );
    assert!(
        !check(&files, &["::stop-commands::x", "-o", "json"])
            .ok()
            .contains("##[")
    );

    let sarif: Value =
        serde_json::from_str(&check(&files, &["::stop-commands::x", "-o", "sarif"]).ok()).unwrap();
    let message = text(&sarif, "/runs/0/results/0/message/text");
    assert!(message.contains(r"\[a\](b) ##\[error\]{{0}}"), "{message}");
}

#[test]
fn fail_on_sets_the_least_severity_that_fails() {
    let restarted = ORDERS.replace("parallelism: 2", "parallelism: 3");
    let files = [
        ("old", ORDERS),
        ("note", &restarted),
        ("warning", &with_stray_cpu()),
    ];
    for (new, codes) in [("note", [0, 0, 1]), ("warning", [0, 1, 1])] {
        let code = |severity| check(&files, &["--old", "old", new, "--fail-on", severity]).code;
        assert_eq!(["error", "warning", "note"].map(code), codes, "{new}");
    }
}

#[test]
fn every_format_gives_a_problems_file_and_line() {
    let files = [("my app, 100%/a.yaml", with_stray_cpu())];
    let print = |format| check(&files, &[".", "-o", format]).ok();
    let problem = "spec.taskManager.cpu: the CRD has no such field";

    let printed = print("text");
    assert!(
        printed.contains(&format!("100%/a.yaml:18: warning: invalid-spec: {problem}")),
        "{printed}"
    );

    let printed = print("github");
    let command = "::warning file=my app%2C 100%25/a.yaml,line=18,title=invalid-spec::flinkdeployment/orders in default";
    assert!(
        printed.starts_with(&format!("{command}: {problem}")),
        "{printed}"
    );

    let result = &results(&files, &["."])[0];
    assert_eq!(
        json!([result["line"], result["problems"][0]["line"]]),
        json!([2, 18])
    );
    assert_eq!(result["problems"][0]["id"], "unknown-field");
    assert!(text(result, "/problems/0/message").ends_with("[unknown-field]"));

    let sarif: Value = serde_json::from_str(&print("sarif")).unwrap();
    let result = &sarif["runs"][0]["results"][0];
    assert_eq!(
        json!([sarif["version"], result["ruleId"], result["level"]]),
        json!(["2.1.0", "unknown-field", "warning"])
    );
    assert_eq!(
        result["locations"][0]["physicalLocation"],
        json!({"artifactLocation": {"uri": "my%20app%2C%20100%25/a.yaml"}, "region": {"startLine": 18}})
    );
}

#[test]
fn a_crd_in_the_input_says_which_fields_exist() {
    let schema = json!({"properties": {"spec": {"x-kubernetes-preserve-unknown-fields": true, "properties": {}}}});
    let crd = json!({"apiVersion": "apiextensions.k8s.io/v1", "kind": "CustomResourceDefinition", "spec": {
        "group": "flink.apache.org",
        "names": {"kind": "FlinkDeployment", "plural": "flinkdeployments"},
        "versions": [{"name": "v1beta1", "schema": {"openAPIV3Schema": schema}}],
    }});
    let files = [("crd", crd.to_string()), ("a", with_stray_cpu())];
    assert_eq!(results(&files, &["crd", "a"])[0]["problems"], json!([]));

    let spec = json!({"required": ["tier", "zone"], "properties": {"image": {"type": "integer"}, "zone": {"default": "a"}}});
    let strict = crd.to_string().replace(
        r#""properties":{}"#,
        spec.to_string()
            .trim_start_matches('{')
            .strip_suffix('}')
            .unwrap(),
    );
    let printed = check(&[("crd", &*strict), ("a", ORDERS)], &["crd", "a"]).stdout;
    assert_eq!(printed.matches("[field-type]").count(), 2, "{printed}");
    assert!(
        printed.contains("spec.tier: it is required")
            && printed.contains("spec.image: it is of the wrong type"),
        "{printed}"
    );
}

#[test]
fn the_pre_commit_hooks_fail_on_a_refusal_and_pass_over_other_yaml() {
    let hooks: Vec<Value> =
        serde_saphyr::from_str(include_str!("../../../.pre-commit-hooks.yaml")).unwrap();
    let broken = ORDERS.replace("name: orders", "name: 1-orders");
    for hook in hooks {
        assert_eq!(
            (text(&hook, "/entry"), &hook["pass_filenames"]),
            ("weir check", &json!(false))
        );
        let code = |orders| {
            check(
                &[("a/orders.yaml", orders), ("values.yaml", "a: 1")],
                &[text(&hook, "/args/0")],
            )
            .code
        };
        assert_eq!([code(ORDERS), code(&broken)], [0, 1]);
    }
}

#[test]
fn an_error_has_the_line_of_its_field() {
    let small = ORDERS.replace("      memory: 2g", "      memory: 512m");
    let config_map = json!({
        "apiVersion": "v1", "kind": "ConfigMap",
        "metadata": {"name": "flink-operator-config", "labels": {"app.kubernetes.io/version": "1.15.0"}},
        "data": {"flink-conf.yaml": "parallelism.default: 1"},
    });
    let files = [("a", small), ("operator", config_map.to_string())];
    for (args, severity) in [
        (&["a"][..], "warning"),
        (&["a", "operator"], "error"),
        (&["a", "--old", "operator"], "error"),
    ] {
        let problem = &results(&files, args)[0]["problems"][0];
        assert_eq!(
            json!([problem["severity"], problem["line"]]),
            json!([severity, 17]),
            "{args:?}"
        );
    }
}
