//! Syncs that create or edit a job.

use serde_json::{Value, json};
use weir_lab::{ArgoCd, text};

use super::team::{
    PLANE, Team, compare_options, failed, merged, refused_by, says, starved, succeeded,
};

const SERVER_SIDE_DIFF: &str = "ServerSideDiff=true,IncludeMutationWebhook=true";

#[test]
fn what_weir_adds_to_a_job_is_no_drift_and_no_edit() {
    for (options, comparison) in [(&[][..], ""), (&["ServerSideApply=true"], SERVER_SIDE_DIFF)] {
        let team = Team::new("drift");
        let args =
            json!({"kubernetes.jobmanager.entrypoint.args": "-Djobmanager.scheduler=adaptive"});
        let job = merged(
            &team.application("orders"),
            json!({"spec": {"flinkConfiguration": args}}),
        );
        let app = team.argo_app(&[&job], options);
        let before = team.stored(&job);
        assert_eq!(
            before["spec"]["flinkConfiguration"]["jobmanager.scheduler"], "Adaptive",
            "{before:#}"
        );

        app.change(&compare_options(comparison));
        let status = app.refresh();
        succeeded(&app.sync(options));

        assert_eq!(status["sync"]["status"], "Synced", "{status:#}");
        team.assert_untouched(&before);
    }
}

#[test]
fn a_refused_edit_shows_in_the_app_and_the_next_commit_cures_it() {
    let team = Team::new("refusal");
    let job = team.application("orders");
    let app = team.argo_app(&[&job], &[]);
    let before = team.stored(&job);

    app.commit(&[&starved(&job)]);
    let automated = json!({"automated": {}, "retry": {"limit": 0}});
    app.change(&json!({"spec": {"syncPolicy": automated}}));
    app.refresh();
    let shown = app.wait_until("it has a condition", |app| {
        app["status"]["conditions"][0]["type"] == "SyncError"
    });

    let message = text(&shown, "/status/conditions/0/message");
    refused_by(message, "invalid-spec");
    says(message, "spec.taskManager.resource.memory");
    assert_eq!(shown["status"]["sync"]["status"], "OutOfSync");
    team.assert_untouched(&before);
    let record = team.refusal("invalid-spec");
    assert_eq!(record["user"], ArgoCd::USER);
    assert_eq!(record["app"], format!("application/{}", team.namespace));

    app.commit(&[&merged(&job, json!({"spec": {"image": "orders:v2"}}))]);
    app.refresh();
    app.wait_until("it is synced", |app| {
        app["status"]["sync"]["status"] == "Synced" && app["status"]["conditions"].is_null()
    });
    assert_eq!(team.stored(&job)["spec"]["image"], "orders:v2");
}

#[test]
fn a_forced_sync_of_a_refused_edit_leaves_the_job() {
    let team = Team::new("force");
    let forced = json!({"argocd.argoproj.io/sync-options": "Force=true"});
    let job = merged(
        &team.application("orders"),
        json!({"metadata": {"annotations": forced}}),
    );
    let app = team.argo_app(&[&job], &[]);
    // With no finalizer, a wrong delete ends at once instead of holding up the sync.
    weir_lab::fixtures::release(&team.api, &job);
    let before = team.stored(&job);

    app.commit(&[&starved(&job)]);
    let sync = app.sync(&[]);

    team.assert_untouched(&before);
    failed(&sync, "invalid-spec");
}

#[test]
fn kubectl_apply_force_of_a_refused_edit_leaves_the_job() {
    let team = Team::new("kubectl");
    let job = team.application("orders");
    let apply = |manifest: &Value| {
        PLANE.kubectl_with_input(&["apply", "--force", "-f", "-"], &manifest.to_string())
    };
    apply(&job).ok();
    team.run(&job);
    weir_lab::fixtures::release(&team.api, &job);
    let before = team.stored(&job);

    let output = apply(&starved(&job));

    team.assert_untouched(&before);
    refused_by(&output.stderr, "invalid-spec");
    says(&output.stderr, "(Forbidden)");
}

#[test]
fn with_server_side_diff_a_refused_edit_stays_out_of_sync_and_shows() {
    let team = Team::new("diff");
    let job = team.application("orders");
    let options = ["ServerSideApply=true"];
    let app = team.argo_app(&[&job], &options);
    app.change(&compare_options("ServerSideDiff=true"));
    let before = team.stored(&job);

    app.commit(&[&starved(&job)]);
    let compared = app.refresh();

    // After a failed comparison Argo CD would cache "no difference", and go on to show Synced.
    assert_eq!(compared["sync"]["status"], "OutOfSync", "{compared:#}");
    assert_eq!(compared["conditions"], Value::Null);
    team.weir
        .audit_record(|record| record["dryRun"] == true && record["rule"] == "invalid-spec");
    failed(&app.sync(&options), "invalid-spec");
    assert_eq!(app.refresh()["sync"]["status"], "OutOfSync");
    team.assert_untouched(&before);
}
