//! Runs `weir check` on files that a test gives it.

use std::fs;

use serde_json::{Value, json};
use weir_lab::{Output, command, fixtures, run, scratch_dir, text};

use super::WEIR;

pub fn check(files: &[(&str, impl AsRef<[u8]>)], args: &[&str]) -> Output {
    let folder = scratch_dir("check");
    for (name, content) in files {
        let path = folder.path().join(name);
        fs::create_dir_all(path.parent().expect("a folder")).expect("make a folder");
        fs::write(path, content).expect("write a file");
    }
    run(command(WEIR)
        .arg("check")
        .args(args)
        .current_dir(folder.path()))
}

/// The `results` of `-o json`, once the exit status has been found to agree with them.
#[track_caller]
pub fn results(files: &[(&str, impl AsRef<[u8]>)], args: &[&str]) -> Vec<Value> {
    let output = check(files, &[args, &["-o", "json"]].concat());
    let report: Value = serde_json::from_str(&output.stdout).unwrap_or_else(|_| panic!("{output}"));
    let results = report["results"].as_array().expect("a list").clone();
    let refused = results.iter().any(|result| result["verdict"] == "refused");
    assert_eq!(
        (output.code, report["verdict"] == "refused"),
        (refused.into(), refused),
        "{output}"
    );
    results
}

#[track_caller]
pub fn edit(old: &Value, new: &Value, args: &[&str]) -> Vec<Value> {
    edit_under("{}", old, new, args)
}

#[track_caller]
pub fn edit_under(config: &str, old: &Value, new: &Value, args: &[&str]) -> Vec<Value> {
    let files = [
        ("old", old.to_string()),
        ("new", new.to_string()),
        ("config", config.to_owned()),
    ];
    results(
        &files,
        &[
            &["--old", "old", "--new", "new", "--config", "config"],
            args,
        ]
        .concat(),
    )
}

/// One line for each result, such as `UPDATE status: refused stale-status`.
pub fn gist(results: &[Value]) -> Vec<String> {
    let line = |result: &Value| {
        let pair = |first, second| {
            format!("{} {}", text(result, first), text(result, second))
                .trim()
                .to_owned()
        };
        format!(
            "{}: {}",
            pair("/operation", "/subresource"),
            pair("/verdict", "/rule")
        )
    };
    results.iter().map(line).collect()
}

pub fn with(object: &Value, changes: Value) -> Value {
    let mut changed = object.clone();
    json_patch::merge(&mut changed, &changes);
    changed
}

/// As `kubectl get` shows it once the operator has deployed its fifth generation.
pub fn live(manifest: &Value) -> Value {
    let metadata = json!({"uid": "a1", "resourceVersion": "90", "generation": 5, "finalizers": ["flinkdeployments.flink.apache.org/finalizer"]});
    let stored = with(manifest, json!({"metadata": metadata}));
    with(
        &stored,
        json!({"status": fixtures::deployed_status(&stored)}),
    )
}

pub fn status_taken_back(object: &Value) -> Value {
    with(object, json!({"status": {"observedGeneration": 1}}))
}

/// An application that selects the adaptive scheduler where the operator cannot see it.
pub fn secretly_adaptive(namespace: &str) -> Value {
    let configuration =
        json!({"kubernetes.jobmanager.entrypoint.args": "-Djobmanager.scheduler=adaptive"});
    with(
        &fixtures::application(namespace, "orders"),
        json!({"spec": {"flinkConfiguration": configuration}}),
    )
}
