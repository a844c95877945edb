//! A JobManager that misbehaves while weir judges the delete of its session cluster.

use serde_json::{Value, json};
use weir_lab::{Answer, ControlPlane, FakeServer, Turn, Weir, cpu_turn, eventually, fixtures};

use super::ledger::Ledger;
use super::review::Review;
use super::{assert_healthy, assert_stayed_under_the_charts_memory_limit, at_once, weir};

struct Scene {
    weir: Weir,
    job_manager: FakeServer,
    namespace: String,
    empty_cluster: Value,
    cluster_with_a_session_job: Value,
    /// These tests send many reviews at once, and each has a deadline.
    _turn: Turn,
}

impl Scene {
    fn new(answer: Answer) -> Self {
        let (plane, job_manager) = (ControlPlane::shared(), FakeServer::always(answer));
        let (api, namespace) = (plane.admin(), plane.namespace("jobmanager"));
        let deploy = |name| fixtures::deploy(&api, &fixtures::session_cluster(&namespace, name));
        api.create(&fixtures::session_job(&namespace, "orders", "occupied"))
            .ok();
        Self {
            weir: weir()
                .cluster(plane)
                .jobmanager_url(&job_manager.url())
                .start(),
            empty_cluster: deploy("empty"),
            cluster_with_a_session_job: deploy("occupied"),
            job_manager,
            namespace,
            _turn: cpu_turn(),
        }
    }

    /// Half of the deletes are refused all the same, because a session job is proof enough.
    fn admits_only_what_it_cannot_judge(&self, deletes: usize, cause: &str) {
        let ledger = Ledger::new(&self.weir);
        let alone = ledger.ask(&Review::delete(&self.empty_cluster, "warned"));
        assert!(alone.contains(cause), "{alone}");
        let messages = at_once(deletes, |number| {
            let clusters = [
                (&self.empty_cluster, "warned"),
                (&self.cluster_with_a_session_job, "refused"),
            ];
            let (cluster, verdict) = clusters[number % 2];
            ledger.ask(&Review::delete(cluster, verdict))
        });
        for pair in messages.chunks(2) {
            // Past the limit on JobManagers at once, a delete's turn may come late, or never.
            let waited = [
                "too many others were waiting",
                "the JobManager did not answer within",
            ];
            let has_waited = deletes > 32 && waited.iter().any(|it| pair[0].contains(it));
            assert!(pair[0].contains(cause) || has_waited, "{}", pair[0]);
            assert!(
                pair[1].contains("hang on 1 FlinkSessionJob (orders)"),
                "{}",
                pair[1]
            );
        }

        assert_healthy(&self.weir);
        ledger.assert_nothing_lost();
        assert_stayed_under_the_charts_memory_limit(&self.weir);
    }
}

#[test]
fn a_job_manager_that_hangs_is_given_up_on() {
    Scene::new(Answer::Hang).admits_only_what_it_cannot_judge(100, "did not answer within");
}

#[test]
fn a_job_manager_that_drips_is_given_up_on() {
    Scene::new(Answer::Drip).admits_only_what_it_cannot_judge(10, "did not answer within");
}

#[test]
fn replies_of_100_mb_are_cut_off_within_the_charts_memory() {
    Scene::new(Answer::Huge(100_000_000))
        .admits_only_what_it_cannot_judge(100, "larger than 4 MiB");
}

#[test]
fn a_redirect_is_not_followed() {
    let running = json!({"jid": "a".repeat(32), "name": "orders", "state": "RUNNING"});
    let elsewhere = FakeServer::always(Answer::Json(json!({"jobs": [running]})));
    let redirect = Answer::Redirect(format!("{}/jobs/overview", elsewhere.url()));
    Scene::new(redirect).admits_only_what_it_cannot_judge(2, "sent a redirect");
    assert_eq!(elsewhere.requests(), []);
}

#[test]
fn the_api_server_gets_a_warning_in_time_when_the_job_manager_hangs() {
    let (plane, scene) = (ControlPlane::shared(), Scene::new(Answer::Hang));
    scene.weir.register(plane, &scene.namespace);
    // Had the webhook timed out, the delete would pass with no warning.
    let reply = plane.admin().delete(&scene.empty_cluster);
    assert!(
        reply.is_ok() && reply.warnings.concat().contains("blocked-delete"),
        "{reply}"
    );
    assert_eq!(
        scene
            .weir
            .audit_record(|record| record["operation"] == "DELETE")["verdict"],
        "warned"
    );
    assert_eq!(scene.job_manager.requests().len(), 1);
}

#[test]
fn a_short_timeout_shortens_the_wait_for_the_job_manager() {
    let scene = Scene::new(Answer::Hang);
    let ledger = Ledger::new(&scene.weir);
    let review = Review::delete(&scene.empty_cluster, "warned").within(2);
    let message = ledger.check(&review, &ledger.connect().ask(&review.request()).unwrap());
    assert!(message.contains("did not answer within 0."), "{message}");
    ledger.assert_nothing_lost();
}

#[test]
fn a_graceful_stop_finishes_the_review_under_way() {
    let scene = Scene::new(Answer::Hang);
    let ledger = Ledger::new(&scene.weir);
    let review = Review::delete(&scene.empty_cluster, "warned");
    std::thread::scope(|scope| {
        scope.spawn(|| ledger.ask(&review));
        eventually("weir waits for the JobManager", || {
            !scene.job_manager.requests().is_empty()
        });
        assert!(scene.weir.terminate().success());
    });
    ledger.assert_nothing_lost();
}
