use serde_json::{Value, json};
use weir_lab::{command, fixtures, run, run_with_input, scratch_dir, text};

use super::WEIR;
use super::checked::{check, edit, gist, live, results, status_taken_back, with};

const MANIFEST: &str = "\
# The orders job
apiVersion: flink.apache.org/v1beta1
kind: FlinkDeployment
metadata:
  name: orders
spec:
  flinkVersion: v1_20
  serviceAccount: flink
  jobManager: {resource: {cpu: 1, memory: 2g}}
  taskManager: {resource: {cpu: 1, memory: 2g}}
  flinkConfiguration:
    jobmanager.scheduler: adaptive
";

fn named(name: &str) -> String {
    MANIFEST.replace("name: orders", &format!("name: {name}"))
}

fn names(results: &[Value]) -> Vec<&str> {
    results.iter().map(|result| text(result, "/name")).collect()
}

#[test]
fn a_file_as_people_save_it_gives_the_same_result() {
    let patch = |saved: Vec<u8>| results(&[("a", saved)], &["a"])[0]["patch"].clone();
    let clean = patch(MANIFEST.into());
    assert!(clean.to_string().contains(r#""true""#), "{clean}");
    let utf16: Vec<u8> = format!("\u{feff}{MANIFEST}")
        .encode_utf16()
        .flat_map(u16::to_le_bytes)
        .collect();
    for saved in [
        format!("\u{feff}{}", MANIFEST.replace('\n', "\r\n")).into_bytes(),
        format!("---\n---\n\n{MANIFEST}\n---\n# nothing\n").into_bytes(),
        MANIFEST
            .replace("FlinkDeployment", "flinkdeployment")
            .into_bytes(),
        [b"# caf\xe9\n", MANIFEST.as_bytes()].concat(),
        utf16,
    ] {
        assert_eq!(patch(saved), clean);
    }
}

#[test]
fn documents_lists_and_json_streams_are_taken_apart() {
    let [a, b] = ["a", "b"].map(|name| fixtures::application("team-a", name));
    for content in [
        format!("{}---\n{}", named("a"), named("b")),
        format!("apiVersion: v1\nkind: List\nitems:\n- {a}\n- {b}\n"),
        json!({"kind": "FlinkDeploymentList", "items": [a, b]}).to_string(),
        json!({"apiVersion": a["apiVersion"], "kind": "FlinkDeploymentList", "items": [with(&a, json!({"apiVersion": null, "kind": null})), b]}).to_string(),
format!("{a:#}\n{b:#}\n"),
        format!("{a}\n---\n{b}\n"),
    ] {
        assert_eq!(
            names(&results(&[("all", &content)], &["all"])),
            ["a", "b"],
            "{content}"
        );
    }
}

#[test]
fn more_documents_than_a_yaml_parser_expects_are_read() {
    let content: String = (0..1100)
        .map(|n| format!("---\n{}", named(&format!("job-{n}"))))
        .collect();
    assert!(
        check(&[("all", content)], &["all"])
            .ok()
            .ends_with("1100 writes: 1100 patched.\n")
    );
}

#[test]
fn standard_input_is_read_and_n_gives_the_namespace() {
    let printed = run_with_input(
        command(WEIR).args(["check", "-", "-n", "team-b", "-o", "json"]),
        MANIFEST,
    )
    .ok();
    let result = &serde_json::from_str::<Value>(&printed).unwrap()["results"][0];
    assert_eq!(
        [&result["namespace"], &result["source"]],
        ["team-b", "standard input"]
    );
}

#[test]
fn a_folder_is_searched_and_what_no_rule_sees_is_listed() {
    let files = [
        ("apps/b/deep.YML", named("b")),
        ("apps/a.yaml", named("a")),
        (
            "apps/config.yaml",
            "apiVersion: v1\nkind: ConfigMap\ndata: {8080: x}".into(),
        ),
        ("apps/values.yaml", "replicas: 2".into()),
        ("apps/empty.yaml", String::new()),
        ("apps/README.md", "{{ not yaml".into()),
        ("apps/.git/x.yaml", "{{ not yaml".into()),
    ];
    assert_eq!(names(&results(&files, &["apps"])), ["a", "b"]);
    assert!(
        check(&files, &["apps"])
            .ok()
            .ends_with("Skipped 2 objects that no rule sees: ConfigMap, no kind.\n")
    );
}

#[test]
fn a_named_pipe_in_a_folder_is_not_waited_for() {
    let folder = scratch_dir("pipe");
    std::fs::write(folder.path().join("a.yaml"), MANIFEST).unwrap();
    run(command("mkfifo").arg(folder.path().join("pipe.yaml"))).ok();
    let printed = run(command(WEIR).arg("check").arg(folder.path())).ok();
    assert!(printed.starts_with("1 write: "), "{printed}");
}

#[test]
fn a_misspelt_kind_may_be_mended() {
    let files = [
        (
            "old/a.yaml",
            MANIFEST.replace("FlinkDeployment", "FlinkDeploymnet"),
        ),
        ("a", MANIFEST.into()),
    ];
    assert_eq!(
        results(&files, &["--old", "old", "a"])[0]["operation"],
        "CREATE"
    );
}

#[test]
fn folders_are_paired_by_kind_namespace_and_name() {
    let [a, elsewhere, gone] = [("team-a", "a"), ("team-b", "a"), ("team-a", "gone")]
        .map(|(namespace, name)| live(&fixtures::application(namespace, name)));
    let files = [
        ("main/all.json", json!([elsewhere, a, gone]).to_string()),
        ("branch/1.json", status_taken_back(&a).to_string()),
        (
            "branch/2.json",
            fixtures::application("team-c", "a").to_string(),
        ),
    ];
    let args = ["--old", "main", "--new", "branch"];
    assert_eq!(
        gist(&results(&files, &args)),
        [
            "UPDATE status: refused stale-status",
            "CREATE: patched adaptive-scheduler"
        ]
    );
    let note = "Only in --old, and not judged as a delete: flinkdeployment/a in team-b, flinkdeployment/gone in team-a.";
    assert!(check(&files, &args).stdout.contains(note));
}

#[test]
fn input_that_cannot_be_checked_is_an_error_that_names_the_cause() {
    let twins = json!([
        fixtures::application("team-a", "orders"),
        fixtures::application("team-b", "orders")
    ]);
    let files = [
        ("good", MANIFEST.to_owned()),
        ("other", named("other")),
        ("twins", twins.to_string()),
        ("empty", "\n".into()),
        ("folder/notes.txt", String::new()),
        ("cut.json", r#"{"kind": "#.into()),
        ("deep.json", "[".repeat(100_000) + &"]".repeat(100_000)),
        ("kindless", MANIFEST.replace("kind:", "Kind:")),
        ("nameless", MANIFEST.replace("name:", "nom:")),
        (
            "mistyped",
            MANIFEST.replace("FlinkDeployment", "FlinkDeployment."),
        ),
        (
            "misspelt",
            MANIFEST.replace("FlinkDeployment", "FlinkDeploymnet"),
        ),
        (
            "invented",
            MANIFEST.replace("FlinkDeployment", "FlinkCluster"),
        ),
        ("group", MANIFEST.replace("apache.org", "apache.com")),
        (
            "apps",
            MANIFEST.replace("flink.apache.org/v1beta1", "apps/v1"),
        ),
        ("version", MANIFEST.replace("v1beta1", "v1")),
        ("numbers.json", format!("[{}0]", "0,".repeat(4_000_000))),
        ("scalar", "just words".into()),
        (
            "review",
            "apiVersion: admission.k8s.io/v1\nkind: AdmissionReview\nresponse: {}".into(),
        ),
    ];
    for (args, cause) in [
        (&["missing"][..], "cannot read missing"),
        (&["--old", "empty", "good"], "empty holds no object"),
        (&["folder"], "nothing to check"),
        (
            &["cut.json"],
            "not valid JSON: EOF while parsing a value at line 1",
        ),
        (&["deep.json"], "recursion limit"),
        (&["numbers.json"], "limit of 4 million values"),
        (&["kindless"], "needs `apiVersion` and `kind`"),
        (&["scalar"], "needs `apiVersion` and `kind`"),
        (&["mistyped"], "cannot be a `kind`"),
        (
            &["misspelt"],
            "did you mean FlinkDeployment in flink.apache.org?",
        ),
        (
            &["group"],
            "did you mean FlinkDeployment in flink.apache.org?",
        ),
        (&["apps"], "in flink.apache.org?"),
        (&["invented"], "add its CRD"),
        (&["version"], "use version v1beta1"),
        (&["--old", "folder", "good"], "--old holds no object"),
        (&["good", "--user", "a"], "unexpected argument '--user'"),
        (
            &["good", "--context", "a"],
            "unexpected argument '--context'",
        ),
        (&["good", "-o", "table"], "invalid value 'table'"),
        (&["nameless"], "no `metadata.name`"),
        (&["review"], "no `request`"),
        (&["--old", "other", "good"], "must be the same object"),
        (&["--old", "twins", "good"], "name the namespace"),
        (&["--old", "good"], "--new"),
        (&["--old", "-", "-"], "only once"),
    ] {
        let output = check(&files, args);
        assert!(
            output.code == 2 && output.stderr.contains(cause),
            "{args:?}: {output}"
        );
    }
}

#[test]
fn a_syntax_error_gives_the_line_and_quotes_no_secret() {
    for value in [
        "hunter2: x: y",
        "\"hunter2",
        "*hunter2",
        "!!int hunter2",
        "@hunter2",
        "!hunter2!x y",
        "{[hunter2]: x}",
    ] {
        let output = check(
            &[("a", format!("{MANIFEST}    password: {value}\n"))],
            &["a"],
        );
        assert!(
            output.code == 2 && output.stderr.contains("line 1"),
            "{value}: {output}"
        );
        assert!(!output.stderr.contains("hunter2"), "{output}");
    }
}

#[test]
fn a_number_with_a_point_is_compared_and_one_in_quotes_is_pointed_out() {
    let old = live(&fixtures::application("team-a", "orders"));
    let observing =
        |generation: Value| with(&old, json!({"status": {"observedGeneration": generation}}));
    assert_eq!(
        gist(&edit(&old, &observing(json!(4.0)), &[])),
        ["UPDATE status: refused stale-status"]
    );
    let files = [
        ("old", old.to_string()),
        ("new", observing(json!("4")).to_string()),
    ];
    let printed = check(&files, &["--old", "old", "new"]).stdout;
    assert!(
        printed.contains("new: status.observedGeneration is text, not a number"),
        "{printed}"
    );
}
