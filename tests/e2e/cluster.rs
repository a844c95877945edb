//! kubectl, Helm and weir's commands, aimed at the cluster under test and at no other.

use std::process::Command;
use std::sync::Once;
use std::time::{Duration, Instant};

use serde_json::{Value, json};
use weir_lab::{Output, command, run, run_with_input};

/// Long enough for a node to pull an image and start a JVM.
pub const PATIENCE: Duration = Duration::from_secs(600);

pub fn setting(name: &str) -> String {
    match std::env::var(name) {
        Ok(value) if !value.is_empty() => value,
        _ => panic!("set {name}: see \"On a real cluster\" in docs/testing.md"),
    }
}

/// A chart's values for the image that the variable `name` gives.
pub fn image_values(name: &str) -> Value {
    let image = setting(name);
    let Some((repository, tag)) = image.rsplit_once(':') else {
        panic!("{name} must be REPOSITORY:TAG, not {image}");
    };
    json!({"image": {"repository": repository, "tag": tag}})
}

/// `words` are split at spaces.
pub fn tool(program: &str, words: &str) -> Command {
    let mut tool = command(program);
    tool.env("KUBECONFIG", setting("WEIR_E2E_KUBECONFIG"))
        // Helm would prefer these to the kubeconfig.
        .env_remove("HELM_KUBEAPISERVER")
        .env_remove("HELM_KUBECONTEXT")
        .current_dir(env!("CARGO_MANIFEST_DIR"))
        .args(words.split_whitespace());
    tool
}

/// This checkout's, unless `WEIR_E2E_BINARY` names a release.
pub fn binary() -> String {
    std::env::var("WEIR_E2E_BINARY").unwrap_or(env!("CARGO_BIN_EXE_weir").into())
}

pub fn weir(words: &str) -> Output {
    run(&mut tool(&binary(), words))
}

/// Polls until `find` gives a value. It pauses between tries, since each one starts kubectl.
#[track_caller]
pub fn wait_for<T>(what: &str, mut find: impl FnMut() -> Option<T>) -> T {
    let start = Instant::now();
    loop {
        if let Some(found) = find() {
            return found;
        }
        assert!(start.elapsed() < PATIENCE, "gave up waiting for {what}");
        std::thread::sleep(Duration::from_secs(2));
    }
}

#[track_caller]
pub fn assert_refused(output: &Output, rule: &str, text: &str) {
    // For a 422 kubectl prints only the causes, which end with the rule.
    let marks = [format!("denied the request: {rule}:"), format!("({rule})")];
    let by_rule = marks.iter().any(|mark| output.stderr.contains(mark));
    assert!(output.code != 0 && by_rule, "{output}");
    assert!(output.stderr.contains(text), "{output}");
}

#[track_caller]
pub fn assert_warned(output: &Output, rule: &str, text: &str) {
    let start = format!("Warning: {rule}");
    let mut warnings = output.stderr.lines();
    let by_rule = warnings.any(|line| line.starts_with(&start) && line.contains(text));
    assert!(output.code == 0 && by_rule, "{output}");
}

#[track_caller]
pub fn assert_silent(output: &Output) {
    assert!(output.code == 0 && output.stderr.is_empty(), "{output}");
}

pub struct Namespace(pub String);

impl Namespace {
    /// Creates it if it is missing, and the Flink operator's CRDs too.
    pub fn new(name: &str) -> Self {
        static CRDS: Once = Once::new();
        setting("WEIR_E2E_KUBECONFIG");
        let crds = format!("{}/crds", setting("WEIR_E2E_OPERATOR_CHART"));
        CRDS.call_once(|| {
            let kubectl = |words| run(tool("kubectl", words).args(["--filename", &crds]));
            kubectl("apply --server-side").ok();
            // `kubectl wait` fails at once on a CRD that has no conditions yet.
            weir_lab::eventually("the CRDs are established", || {
                kubectl("wait --for=condition=Established").code == 0
            });
        });
        let namespace = Self(format!("weir-e2e-{name}"));
        let metadata = json!({"name": namespace.0});
        namespace
            .apply(&json!({"apiVersion": "v1", "kind": "Namespace", "metadata": metadata}))
            .ok();
        namespace
    }

    pub fn command(&self, program: &str, words: &str) -> Command {
        tool(program, &format!("--namespace {} {words}", self.0))
    }

    pub fn kubectl(&self, words: &str) -> Output {
        run(&mut self.command("kubectl", words))
    }

    /// Runs a verb of kubectl, such as `create`, on a manifest.
    pub fn send(&self, words: &str, manifest: &Value) -> Output {
        let mut kubectl = self.command("kubectl", words);
        run_with_input(kubectl.arg("--filename=-"), &manifest.to_string())
    }

    pub fn apply(&self, manifest: &Value) -> Output {
        self.send("apply", manifest)
    }

    #[track_caller]
    pub fn get(&self, words: &str) -> Value {
        let json = self.kubectl(&format!("get {words} --output=json")).ok();
        serde_json::from_str(&json).expect("JSON from kubectl")
    }
}
