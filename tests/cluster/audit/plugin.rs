use std::fs;
use std::os::unix::fs::symlink;

use serde_json::json;
use weir_lab::{ControlPlane, Tool, command, run, scratch_dir};

use super::WEIR;
use super::kubelet::Kubelet;
use super::logs::{ids, record, record_with};

#[test]
fn kubectl_runs_weir_as_a_plugin_with_a_context_and_a_namespace() {
    let plane = ControlPlane::shared();
    let namespace = plane.namespace("plugin");
    let kubelet = Kubelet::start(plane.admin(), &namespace);
    kubelet.run_pod("a", "weir", json!({}));
    kubelet.log(
        "a",
        false,
        &(record("other", 1)
            + &record_with(
                "wanted",
                2,
                json!({"namespace": "team-b", "verdict": "refused"}),
            )),
    );
    let folder = scratch_dir("plugin");
    symlink(WEIR, folder.path().join("kubectl-weir")).expect("link the plugin");
    let kubeconfig = folder.path().join("kubeconfig");
    fs::copy(plane.kubeconfig(), &kubeconfig).expect("copy the kubeconfig");
    let kubectl = |args: &[&str]| {
        run(Tool::Kubectl
            .command()
            .env("PATH", folder.path())
            .env("KUBECONFIG", &kubeconfig)
            .args(args))
    };
    let context = kubectl(&["config", "current-context"]).ok();
    kubectl(&["config", "unset", "current-context"]).ok();

    let audit = [
        "weir",
        "audit",
        "-n",
        "team-b",
        "-o",
        "json",
        "--weir-namespace",
        &namespace,
    ];
    assert_eq!(kubectl(&audit).code, 2);
    let output = kubectl(&[&audit[..], &["--context", context.trim()]].concat());
    assert_eq!(
        (output.code, ids(&output.stdout)),
        (1, vec!["wanted".to_owned()]),
        "{output}"
    );
    assert_eq!(
        kubectl(&["weir", "--version"]).ok(),
        format!("weir {}\n", env!("CARGO_PKG_VERSION"))
    );
}

#[test]
fn bash_completes_commands_flags_and_values() {
    let complete = |line: &str| {
        let script = r#"source <("$0" completions bash); COMP_WORDS=($1); COMP_CWORD=$((${#COMP_WORDS[@]} - 1))
            _weir weir "${COMP_WORDS[-1]}" "${COMP_WORDS[-2]}"; echo "${COMPREPLY[@]}""#;
        run(command("bash").args(["-c", script, WEIR, line])).ok()
    };
    assert_eq!(complete("weir au"), "audit\n");
    assert_eq!(complete("weir audit --ver"), "--verdict\n");
    assert_eq!(complete("weir audit --verdict re"), "refused\n");
}

#[test]
fn other_shells_get_a_script_that_knows_the_flags() {
    for shell in ["zsh", "fish", "powershell"] {
        assert!(
            run(command(WEIR).args(["completions", shell]))
                .ok()
                .contains("would-refuse"),
            "{shell}"
        );
    }
}

#[test]
fn the_help_of_every_command_has_examples() {
    let help = run(command(WEIR).arg("--help")).ok();
    let listed = help
        .lines()
        .skip_while(|line| *line != "Commands:")
        .skip(1)
        .take_while(|line| !line.is_empty());
    let names: Vec<&str> = listed
        .filter_map(|line| line.strip_prefix("  ")?.split(' ').next())
        .filter(|name| !matches!(*name, "" | "help"))
        .collect();
    assert!(names.contains(&"audit"), "{help}");
    for name in names {
        let help = run(command(WEIR).args([name, "--help"])).ok();
        let examples = help.split_once("Example").map(|(_, examples)| examples);
        assert!(
            examples.is_some_and(|examples| examples.contains(&format!("weir {name}"))),
            "{help}"
        );
    }
}
