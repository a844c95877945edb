//! The cluster behind the demo, and how its commands are shown.

use std::io::IsTerminal;
use std::path::PathBuf;

use anstyle::{AnsiColor, Style};
use serde_json::Value;
use tempfile::TempDir;
use weir_lab::{Api, ControlPlane, Flink, Tool, Weir, fixtures, object, run, scratch_dir};

const UNGUARDED: &str = "without-weir";
const GUARDED: &str = "with-weir";

pub struct Stage {
    weir: Weir,
    pub flink: Flink,
    plane: ControlPlane,
    /// The working directory of the commands, which also holds `weir`.
    folder: TempDir,
}

/// One of the two namespaces.
pub struct Side<'a> {
    pub stage: &'a Stage,
    pub api: Api,
    pub namespace: &'static str,
    pub guarded: bool,
}

impl Stage {
    pub fn set() -> Self {
        heading("Starting etcd, kube-apiserver, a Flink JobManager and weir, all on loopback");
        let folder = scratch_dir("demo");
        let binary = folder.path().join("weir");
        std::os::unix::fs::symlink(std::env::current_exe().expect("the demo's path"), &binary)
            .expect("link weir");
        let (plane, flink) = (
            ControlPlane::start(),
            Flink::builder().task_manager().start(),
        );
        for namespace in [UNGUARDED, GUARDED] {
            plane
                .admin()
                .create(&object("v1", "Namespace", "", namespace))
                .ok();
        }
        plane.admin().make_admin(fixtures::FLINK_OPERATOR);
        plane
            .admin()
            .create(&fixtures::operator_config("default", "1.15.0", ""))
            .ok();
        let config = format!(
            "reconciler: {{namespaces: [{GUARDED}]}}\nflinkOperator: {{configMap: default/flink-operator-config}}"
        );
        let weir = Weir::at(binary)
            .cluster(&plane)
            .config(&config)
            .reconciler()
            .args(&["--audit-history", GUARDED])
            .jobmanager_url(flink.url())
            .start();
        weir.register(&plane, GUARDED);
        println!(
            "weir guards the namespace {GUARDED}. No operator runs here: the demo writes statuses in its place."
        );
        Self {
            weir,
            flink,
            plane,
            folder,
        }
    }

    pub fn side(&self, guarded: bool) -> Side<'_> {
        let (label, colour) = if guarded {
            ("With weir", AnsiColor::Green)
        } else {
            ("Without weir", AnsiColor::Red)
        };
        println!("\n{}", styled(label, colour.on_default().bold()));
        let namespace = if guarded { GUARDED } else { UNGUARDED };
        self.plane
            .kubectl(&[
                "config",
                "set-context",
                "--current",
                "--namespace",
                namespace,
            ])
            .ok();
        Side {
            stage: self,
            api: self.plane.admin(),
            namespace,
            guarded,
        }
    }

    pub fn checkpoints(&self) -> PathBuf {
        self.folder.path().join("checkpoints")
    }

    pub fn show_audit_log(&self) {
        heading("The audit log explains each decision");
        self.weir.audit_record(|record| {
            record["rule"] == "adaptive-scheduler" && record["name"] == "rescaled"
        });
        let log = self.weir.file("audit.jsonl");
        self.shell(
            &format!(
                "weir audit --verdict refused {} | cut -c1-170",
                log.display()
            ),
            true,
            "blocked-delete",
        );
        println!(
            "\nEach is one line of JSON:\n{}",
            self.weir
                .audit_record(|record| record["verdict"] == "refused")
        );
    }

    pub fn stay(&self) {
        heading("The cluster stays up. In another terminal:");
        println!("  export KUBECONFIG={}", self.plane.kubeconfig().display());
        println!("  export PATH={}:$PATH", self.tool_path());
        println!(
            "  export WEIR_JOBMANAGER_URL={} WEIR_WEIR_NAMESPACE={GUARDED}",
            self.flink.url()
        );
        println!("  kubectl get flinkdeployments,flinksessionjobs,events");
        println!("  weir scan -A");
        println!(
            "  weir audit --follow {}",
            self.weir.file("audit.jsonl").display()
        );
        println!("\nPress Enter to stop.");
        // With no terminal to read from, only a signal ends the wait.
        while !std::io::stdin()
            .read_line(&mut String::new())
            .is_ok_and(|read| read > 0)
        {
            std::thread::park();
        }
    }

    fn tool_path(&self) -> String {
        let kubectl: PathBuf = Tool::Kubectl.path();
        format!(
            "{}:{}",
            self.folder.path().display(),
            kubectl.parent().expect("kubectl's folder").display()
        )
    }

    /// Shows a command and its output, and stops the demo if that is not what the scene is about to claim.
    fn shell(&self, command: &str, succeeds: bool, shows: &str) {
        println!("  {}", styled(&format!("$ {command}"), Style::new().bold()));
        let path = format!(
            "{}:{}",
            self.tool_path(),
            std::env::var("PATH").unwrap_or_default()
        );
        let mut shell = self.plane.command("sh");
        shell
            .args(["-c", &format!("exec 2>&1; {command}")])
            .current_dir(self.folder.path());
        let output = run(shell
            .env("PATH", path)
            .env("WEIR_WEIR_NAMESPACE", GUARDED)
            .env("WEIR_JOBMANAGER_URL", self.flink.url()));
        output
            .stdout
            .lines()
            .for_each(|line| println!("    {line}"));
        assert!(
            (output.code == 0) == succeeds && output.stdout.contains(shows),
            "the demo expected to see {shows:?}"
        );
    }
}

impl Side<'_> {
    pub fn succeeds(&self, command: &str, shows: &str) {
        self.stage.shell(command, true, shows);
    }

    pub fn fails(&self, command: &str, shows: &str) {
        self.stage.shell(command, false, shows);
    }

    pub fn save(&self, file: &str, object: &Value) {
        std::fs::write(self.stage.folder.path().join(file), object.to_string())
            .expect("save a manifest");
    }

    pub fn say(&self, text: &str) {
        println!("  {}", styled(&format!("# {text}"), Style::new().dimmed()));
    }
}

pub fn heading(text: &str) {
    println!("\n{}", styled(text, Style::new().bold().underline()));
}

fn styled(text: &str, style: Style) -> String {
    if std::io::stdout().is_terminal() && std::env::var_os("NO_COLOR").is_none() {
        format!("{style}{text}{style:#}")
    } else {
        text.to_owned()
    }
}
