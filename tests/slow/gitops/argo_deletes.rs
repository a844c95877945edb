//! Prunes, and the deletion of an app. Argo CD does both in the foreground unless it is told otherwise.

use serde_json::{Value, json};
use weir_lab::{ArgoApp, eventually, fixtures, run, text};

use super::team::{PLANE, PROTECT, Team, failed, merged, protected, refused_by, says, succeeded};

const BACKGROUND: &str = "PrunePropagationPolicy=background";
const CASCADE: &str = "resources-finalizer.argocd.argoproj.io";

/// Protected, and safe to delete as long as its JobManager lives to take the savepoint.
fn saving_on_deletion(job: &Value) -> Value {
    let keys = json!({"kubernetes.operator.job.savepoint-on-deletion": "true"});
    merged(
        &protected(job),
        json!({"spec": {"flinkConfiguration": keys}}),
    )
}

#[track_caller]
fn prune(team: &Team, app: &ArgoApp<'_>, options: &[&str], pruned: &Value) {
    succeeded(&app.sync(options));
    assert!(team.is_terminating(pruned));
}

#[test]
fn a_protected_job_is_pruned_only_after_git_has_lifted_the_protection() {
    let team = Team::new("prune");
    let job = protected(&team.application("orders"));
    let app = team.argo_app(&[&job], &[]);
    let before = team.stored(&job);

    app.commit(&[]);
    let message = failed(&app.sync(&[]), "state-loss");

    team.assert_untouched(&before);
    says(&message, "Git");
    says(&message, PROTECT);
    let record = team.refusal("state-loss");
    assert_eq!(record["app"], format!("application/{}", team.namespace));

    let lifted = json!({"metadata": {"annotations": {PROTECT: "false"}}});
    app.commit(&[&merged(&job, lifted)]);
    succeeded(&app.sync(&[]));
    app.commit(&[]);
    prune(&team, &app, &[], &job);
}

#[test]
fn a_prune_that_would_prevent_the_savepoint_is_refused_until_it_is_in_the_background() {
    let team = Team::new("foreground");
    let job = saving_on_deletion(&team.application("orders"));
    let app = team.argo_app(&[&job], &[]);
    let before = team.stored(&job);

    app.commit(&[]);
    let message = failed(&app.sync(&[]), "state-loss");

    team.assert_untouched(&before);
    says(&message, BACKGROUND);
    prune(&team, &app, &[BACKGROUND], &job);
}

#[test]
fn a_session_cluster_is_not_pruned_in_the_foreground_while_its_job_saves() {
    let team = Team::new("session");
    let [cluster, job] = team.session();
    let job = saving_on_deletion(&job);
    let app = team.argo_app(&[&cluster, &job], &[]);
    let before = team.stored(&cluster);

    // Both deletes go out at once, so weir may see the job running or already saving.
    app.commit(&[]);
    let first = app.sync(&[]);
    team.assert_untouched(&before);
    assert!(team.is_terminating(&job), "{first:#}");
    let retry = app.sync(&[]);

    team.assert_untouched(&before);
    says(&failed(&retry, "state-loss"), BACKGROUND);
    prune(&team, &app, &[BACKGROUND], &cluster);
}

fn finish_deletion(team: &Team, app: &ArgoApp<'_>, job: &Value) {
    eventually("the job is deleted", || team.is_terminating(job));
    fixtures::release(&team.api, job);
    app.wait_until("it is gone", Value::is_null);
}

#[test]
fn the_deletion_of_an_app_waits_until_a_protected_job_is_deleted_by_hand() {
    let team = Team::new("deletion");
    let job = saving_on_deletion(&team.application("orders"));
    let app = team.argo_app(&[&job], &[]);
    let before = team.stored(&job);
    app.change(&json!({"metadata": {"finalizers": [CASCADE]}}));

    app.delete();

    let shown = app.wait_until("its deletion fails", |app| {
        team.assert_untouched(&before);
        app["status"]["conditions"][0]["type"] == "DeletionError"
    });
    let message = text(&shown, "/status/conditions/0/message");
    refused_by(message, "state-loss");
    // It is too late for another finalizer: Kubernetes adds none to what is being deleted.
    let mut lines = message.lines().map(str::trim);
    let command = lines.find(|line| line.starts_with("kubectl delete"));
    let command = command.unwrap_or_else(|| panic!("no command in: {message}"));
    run(PLANE
        .command("sh")
        .args(["-c", &format!("{command} --wait=false")]))
    .ok();
    finish_deletion(&team, &app, &job);
}

#[test]
fn an_app_with_the_background_finalizer_takes_a_saving_job_with_it() {
    let team = Team::new("cascade");
    let job = saving_on_deletion(&team.application("orders"));
    let app = team.argo_app(&[&job], &[]);
    app.change(&json!({"metadata": {"finalizers": [format!("{CASCADE}/background")]}}));

    app.delete();

    finish_deletion(&team, &app, &job);
    let record = team
        .weir
        .audit_record(|it| it["rule"] == "state-loss" && it["operation"] == "DELETE");
    assert_eq!(record["verdict"], "allowed", "{record}");
}
