//! An Argo CD Application, and the Git repository behind it.

use std::path::Path;

use serde_json::{Value, json};
use tempfile::TempDir;

use crate::api::{Api, object, text};
use crate::argo_cd::{ARGO_API, NAMESPACE};
use crate::process::{Process, command, run};
use crate::wait::{PATIENCE, within};
use crate::watchdog::{scratch_dir, write_file};

const REFRESH: &str = "argocd.argoproj.io/refresh";

/// It syncs only when told to, unless it is [changed](Self::change) to be automated.
pub struct ArgoApp<'a> {
    api: &'a Api,
    controller: &'a Process,
    application: Value,
    repository: TempDir,
}

impl<'a> ArgoApp<'a> {
    pub(crate) fn create(api: &'a Api, controller: &'a Process, name: &str) -> Self {
        let repository = scratch_dir("repository");
        let mut application = object(ARGO_API, "Application", NAMESPACE, name);
        let url = format!("file://{}", repository.path().display());
        application["spec"] = json!({
            "project": "default",
            "source": {"repoURL": url, "path": ".", "targetRevision": "main"},
            "destination": {"server": "https://kubernetes.default.svc", "namespace": name},
        });
        let app = Self {
            api,
            controller,
            application,
            repository,
        };
        app.git(&["init", "--initial-branch=main"]);
        app.commit(&[]);
        api.create(&app.application).ok();
        app
    }

    fn git(&self, arguments: &[&str]) -> String {
        let mut git = command("git");
        // Under a Git hook, the environment would lead to the project's own repository.
        git.env_clear()
            .envs(std::env::var_os("PATH").map(|path| ("PATH", path)))
            .env("GIT_CONFIG_NOSYSTEM", "1")
            .current_dir(self.repository.path())
            .args(["-c", "user.name=lab", "-c", "user.email=lab@example.org"]);
        run(git.args(arguments)).ok().trim().to_owned()
    }

    /// The work tree, for files that the next [`commit`](Self::commit) takes along.
    pub fn folder(&self) -> &Path {
        self.repository.path()
    }

    /// Commits these manifests in place of the earlier ones.
    pub fn commit(&self, manifests: &[&Value]) {
        let documents = manifests.iter().map(|it| format!("---\n{it:#}\n"));
        write_file(self.folder(), "all.yaml", String::from_iter(documents));
        self.git(&["add", "--all"]);
        self.git(&["commit", "--allow-empty", "--message=Deploy"]);
    }

    /// Applies a merge patch to the Application.
    #[track_caller]
    pub fn change(&self, patch: &Value) {
        self.api.merge_patch(&self.application, patch).ok();
    }

    /// Syncs and prunes the newest commit, once, as the Sync button does. Returns `operationState`.
    #[track_caller]
    pub fn sync(&self, options: &[&str]) -> Value {
        let revision = self.git(&["rev-parse", "HEAD"]);
        self.change(&json!({
            "operation": {"sync": {"revision": revision, "prune": true, "syncOptions": options}},
            "status": {"operationState": null},
        }));
        let mut stored = self.wait_until("the sync has ended", |app| {
            app["operation"].is_null() && app["status"]["operationState"]["finishedAt"].is_string()
        });
        stored["status"]["operationState"].take()
    }

    /// Has the newest commit compared with the cluster. Returns `status`.
    #[track_caller]
    pub fn refresh(&self) -> Value {
        let revision = self.git(&["rev-parse", "HEAD"]);
        // A comparison that is under way may take the request for its own.
        loop {
            self.change(&json!({"metadata": {"annotations": {REFRESH: "normal"}}}));
            let mut stored = self.wait_until("it is refreshed", |app| {
                app["metadata"]["annotations"][REFRESH].is_null()
            });
            let compared = text(&stored, "/status/sync/revision");
            if compared == revision || stored["status"]["sync"]["status"] == "Unknown" {
                return stored["status"].take();
            }
        }
    }

    /// Deletes the Application. Its finalizers decide what becomes of its resources.
    pub fn delete(&self) {
        self.api.delete(&self.application).ok();
    }

    /// Polls the Application, which is null once it is gone, and returns it.
    #[track_caller]
    pub fn wait_until(&self, what: &str, holds: impl Fn(&Value) -> bool) -> Value {
        let mut stored = Value::Null;
        let held = within(PATIENCE, || {
            stored = self.api.find(&self.application).unwrap_or_default();
            let has_ended = self.controller.exit_status().is_some();
            (has_ended || holds(&stored)).then_some(!has_ended)
        });
        assert!(
            held == Some(true),
            "gave up waiting until {what}: {:#}\n{}",
            stored["status"],
            self.controller.log_tail()
        );
        stored
    }
}
