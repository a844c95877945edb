use serde_json::json;
use weir_lab::{Answer, FakeServer, eventually, fixtures};

use super::pods;
use super::scene::{CRASH_LOOP, OBSERVED, Scene, await_probe};

#[test]
fn jobmanagers_that_hang_drip_redirect_or_flood_hold_up_nothing_else() {
    let scene = Scene::new("faults");
    let elsewhere = FakeServer::always(Answer::Json(json!({"jobs": []})));
    let redirect = elsewhere.url();
    let job_managers = FakeServer::start(move |request| {
        match request.path.split(['/', '-']).nth(1) {
            Some("hangs") => Answer::Hang,
            Some("drips") => Answer::Drip,
            Some("redirects") => Answer::Redirect(redirect.clone()),
            Some("floods") => Answer::Huge(100_000_000),
            Some("fails") => {
                Answer::Status(500, r#"{"errors":["password=hunter2\n\tat a.B"]}"#.into())
            }
            _ => Answer::Json(
                json!({"jobs": [{"jid": "a".repeat(32), "state": "RUNNING", "schedulerType": "Adaptive"}]}),
            ),
        }
    });
    let hanging = (0..20).map(|number| format!("hangs-{number}"));
    let faulty: Vec<_> = hanging
        .chain(["drips", "redirects", "floods", "fails"].map(String::from))
        .map(|name| scene.running(&fixtures::application(&scene.namespace, &name)))
        .collect();
    let template = format!("{}/{{name}}", job_managers.url());
    let weir = scene
        .weir(json!({}))
        .jobmanager_url(&template)
        .env("WEIR_LOG", "weir=debug")
        .start();
    eventually("questions hang", || job_managers.requests().len() >= 16);

    pods::start(&scene.api, &faulty[0], "b", pods::looping(2));
    scene.await_annotation(&faulty[0], CRASH_LOOP);
    let healthy = scene.running(&fixtures::application(&scene.namespace, "healthy"));
    assert!(
        scene
            .await_annotation(&healthy, OBSERVED)
            .contains("Adaptive")
    );

    await_probe(&weir, "timeout");
    for cause in [
        "larger than 4 MiB",
        "sent a redirect",
        "answered 500",
        "did not answer within",
    ] {
        eventually(cause, || weir.stderr().contains(cause));
    }
    assert!(
        faulty
            .iter()
            .all(|application| scene.annotation(application, OBSERVED).is_none())
    );
    assert_eq!(elsewhere.requests(), []);
    assert!(!weir.stderr().contains("hunter2"));
}
