//! The manual's health check, as Argo CD's controller runs it.

use serde_json::{Value, json};
use weir_lab::{fixtures, text};

use super::team::{ARGO_CD, PLANE, merged, succeeded};

#[test]
fn the_manuals_health_check_gives_its_verdicts() {
    let (api, namespace) = (PLANE.admin(), PLANE.namespace("health"));
    let cause = "the JobManager ran out of memory";
    let crash_loop = json!({"metadata": {"annotations": {"weir.dev/crash-loop": cause}}});
    let application = |name| fixtures::application(&namespace, name);
    let session_job = |name| fixtures::session_job(&namespace, name, "etl");
    let state = |state| json!({"lifecycleState": state});
    // Each has the status of a stable job, but for a patch.
    #[rustfmt::skip]
    let cases = [
        (application("stable"), json!({}), "Healthy", ""),
        (application("operator-1-7"), json!({"observedGeneration": null}), "Healthy", ""),
        (merged(&application("crashing"), crash_loop), json!({}), "Degraded", cause),
        (application("erring"), json!({"error": "no jar"}), "Degraded", "no jar"),
        (application("failed"), state("FAILED"), "Degraded", "FAILED"),
        (application("rolled-back"), state("ROLLED_BACK"), "Degraded", "ROLLED_BACK"),
        (application("unseen"), json!({"observedGeneration": 0}), "Progressing", ""),
        (application("new"), Value::Null, "Progressing", ""),
        (application("upgrading"), state("UPGRADING"), "Progressing", "UPGRADING"),
        (application("suspended"), state("SUSPENDED"), "Suspended", "SUSPENDED"),
        (session_job("on-session"), json!({"error": "no slot"}), "Degraded", "no slot"),
    ];
    let app = ARGO_CD.app(&namespace);
    app.commit(&cases.each_ref().map(|(manifest, ..)| manifest));
    succeeded(&app.sync(&[]));

    for (manifest, patch, ..) in &cases {
        let status = merged(
            &fixtures::deployed_status(&api.get(manifest).ok()),
            patch.clone(),
        );
        let patch = json!({"status": status});
        api.status().merge_patch(manifest, &patch).ok();
    }

    app.wait_until("each has its verdict", |app| {
        let resources = app["status"]["resources"].as_array().unwrap();
        cases.iter().all(|(manifest, _, verdict, message)| {
            resources.iter().any(|resource| {
                resource["name"] == manifest["metadata"]["name"]
                    && resource["health"]["status"] == *verdict
                    && text(resource, "/health/message").contains(message)
            })
        })
    });
}
