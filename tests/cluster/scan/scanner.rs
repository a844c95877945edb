//! A namespace to scan. Every scan looks at the whole cluster too, so these tests have a control
//! plane of their own, and take turns.

use std::sync::{LazyLock, Mutex, MutexGuard, PoisonError};

use serde_json::Value;
use weir_lab::{Api, ControlPlane, Output, run, text};

pub struct Scanner {
    pub plane: &'static ControlPlane,
    pub api: Api,
    pub namespace: String,
    _turn: MutexGuard<'static, ()>,
}

impl Scanner {
    pub fn new() -> Self {
        static TURN: Mutex<()> = Mutex::new(());
        static PLANE: LazyLock<ControlPlane> =
            LazyLock::new(|| ControlPlane::builder().minimal_crds().start());
        let plane = &*PLANE;
        Self {
            _turn: TURN.lock().unwrap_or_else(PoisonError::into_inner),
            api: plane.admin(),
            namespace: plane.namespace("scan"),
            plane,
        }
    }

    pub fn text(&self, flags: &[&str]) -> Output {
        let mut command = self.plane.command(env!("CARGO_BIN_EXE_weir"));
        let output = run(command.args(["scan", "-n", &self.namespace]).args(flags));
        // Shown with --nocapture.
        println!("{output}");
        output
    }

    pub fn scan(&self, flags: &[&str]) -> Scan {
        let output = self.text(&[flags, &["-o", "json"]].concat());
        Scan {
            code: output.code,
            report: serde_json::from_str(&output.stdout).unwrap(),
        }
    }
}

impl Drop for Scanner {
    fn drop(&mut self) {
        let registrations = "validatingwebhookconfigurations,mutatingwebhookconfigurations";
        self.plane.kubectl(&[
            "delete",
            &format!("{registrations},deployments"),
            "--all",
            "-n",
            &self.namespace,
        ]);
    }
}

pub struct Scan {
    pub code: i32,
    pub report: Value,
}

impl Scan {
    fn findings(&self, check: &str) -> impl Iterator<Item = &Value> {
        let all = self.report["findings"].as_array().unwrap();
        all.iter().filter(move |finding| finding["check"] == check)
    }

    /// The findings of `check` are exactly these: each a name, and words in its problem or remedy.
    #[track_caller]
    pub fn assert_finds(&self, check: &str, expected: &[(&str, &str)]) {
        let names: Vec<&str> = self
            .findings(check)
            .map(|finding| text(finding, "/name"))
            .collect();
        assert_eq!(
            names,
            expected.iter().map(|(name, _)| *name).collect::<Vec<_>>(),
            "{check}"
        );
        for (finding, (_, words)) in self.findings(check).zip(expected) {
            let all = format!("{} {}", text(finding, "/problem"), text(finding, "/remedy"));
            assert!(all.contains(words), "{words:?} is not in {all:?}");
        }
    }

    pub fn remedies(&self, check: &str) -> Vec<&str> {
        self.findings(check)
            .map(|finding| text(finding, "/remedy"))
            .collect()
    }

    #[track_caller]
    pub fn assert_skips(&self, what: &str, why: &str) {
        let mut gaps = self.report["unchecked"].as_array().unwrap().iter();
        let says_so =
            |gap: &Value| text(gap, "/what").contains(what) && text(gap, "/why").contains(why);
        assert!(
            gaps.any(says_so),
            "nothing says that {what} was skipped for {why}"
        );
    }
}
