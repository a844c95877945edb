//! weir's own chart as an Application. weir writes into objects of that chart, which must not look like drift.

use serde_json::{Value, json};
use weir_lab::{command, eventually, object, run, text};

use super::items;
use super::pod::Pod;
use super::team::{ARGO_CD, PLANE, compare_options, succeeded};

/// The Secret's data, and how the API server calls each webhook.
fn filled_in_by_weir(name: &str) -> (Value, Vec<Value>) {
    let api = PLANE.admin();
    let secret = object("v1", "Secret", name, &format!("{name}-certificates"));
    let mut clients = Vec::new();
    for phase in ["Validating", "Mutating"] {
        let kind = format!("{phase}WebhookConfiguration");
        let configuration = object("admissionregistration.k8s.io/v1", &kind, "", name);
        let stored = api.get(&configuration).ok();
        let webhooks = items(&stored["webhooks"]).iter();
        clients.extend(webhooks.map(|webhook| webhook["clientConfig"].clone()));
    }
    (api.get(&secret).ok()["data"].take(), clients)
}

fn has_no_drift(options: &[&str]) {
    let name = PLANE.namespace("weir");
    let app = ARGO_CD.app(&name);
    let chart = concat!(env!("CARGO_MANIFEST_DIR"), "/manifests/chart");
    run(command("cp").args(["-R", chart]).arg(app.folder())).ok();
    app.commit(&[]);
    let registration = json!({"onlyNamespaces": [PLANE.namespace("guarded")]});
    let values = json!({"drainSeconds": 0, "config": {"registration": registration}});
    app.change(&json!({"spec": {
        "source": {"path": "chart", "helm": {"valuesObject": values}},
        "syncPolicy": {"automated": {"prune": true, "selfHeal": true}, "syncOptions": options},
    }}));
    let installed = app.wait_until("it is installed", |app| {
        app["status"]["operationState"]["finishedAt"].is_string()
    });
    succeeded(&installed["status"]["operationState"]);

    let deployment = object("apps/v1", "Deployment", &name, &name);
    let pod = Pod::spawn(&PLANE, &PLANE.admin().get(&deployment).ok());
    pod.wait_until_ready();
    eventually("weir has filled in its registration", || {
        let (secret, clients) = filled_in_by_weir(&name);
        let ca = text(&secret, "/ca.crt");
        clients.iter().all(|client| {
            client["caBundle"] == ca && text(client, "/service/path").contains("/generated/")
        })
    });
    // So that it repairs nothing that a sync takes away.
    pod.terminate();
    let before = filled_in_by_weir(&name);

    let status = app.refresh();
    assert_eq!(status["sync"]["status"], "Synced", "{status:#}");
    assert_eq!(
        status["operationState"], installed["status"]["operationState"],
        "self-heal has synced again"
    );

    let values = json!({"config": {"registration": {"timeoutSeconds": 9}}});
    app.change(&json!({"spec": {"source": {"helm": {"valuesObject": values}}}}));
    app.wait_until("every webhook is upgraded", |app| {
        items(&app["status"]["history"]).len() == 2
    });
    assert_eq!(filled_in_by_weir(&name), before);
    app.change(&compare_options("ServerSideDiff=true"));
    let status = app.refresh();
    assert_eq!(status["sync"]["status"], "Synced", "{status:#}");
}

#[test]
fn the_chart_has_no_drift_under_client_side_apply() {
    has_no_drift(&[]);
}

#[test]
fn the_chart_has_no_drift_under_server_side_apply() {
    has_no_drift(&["ServerSideApply=true"]);
}
