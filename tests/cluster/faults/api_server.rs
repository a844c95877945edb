//! An API server that stops, stalls, throttles or denies. weir admits what it cannot judge, and says why.

use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Barrier, Mutex};
use std::time::Duration;

use serde_json::{Value, json};
use tempfile::TempDir;
use weir_lab::{
    Answer, ControlPlane, FakeServer, Request, Weir, anonymous_kubeconfig, eventually, fixtures,
    scratch_dir,
};

use super::ledger::Ledger;
use super::review::Review;
use super::{assert_healthy, at_once, weir};

/// Three writes that weir refuses when it can read the cluster.
struct Suspects {
    occupied_cluster: Value,
    job_for_a_terminating_cluster: Value,
}

impl Suspects {
    fn store(plane: &ControlPlane) -> Self {
        let (api, namespace) = (plane.admin(), plane.namespace("faults"));
        let [occupied_cluster, terminating] = ["occupied", "terminating"]
            .map(|name| fixtures::deploy(&api, &fixtures::session_cluster(&namespace, name)));
        api.create(&fixtures::session_job(&namespace, "orders", "occupied"))
            .ok();
        api.delete(&terminating).ok();
        let job_for_a_terminating_cluster =
            fixtures::session_job(&namespace, "late", "terminating");
        Self {
            occupied_cluster,
            job_for_a_terminating_cluster,
        }
    }

    fn reviews(&self, verdict: &'static str) -> [Review; 3] {
        [
            Review::delete(&self.occupied_cluster, verdict),
            Review::new_session_job(&self.job_for_a_terminating_cluster, verdict),
            Review::operators_stale_write(verdict),
        ]
    }

    fn are_refused(&self, ledger: &Ledger) {
        for review in self.reviews("refused") {
            ledger.ask(&review);
        }
    }

    /// Many times over, more than weir lets ask the API server at once.
    fn are_admitted_because(&self, cause: &str, ledger: &Ledger) {
        at_once(30, |number| {
            let review = self
                .reviews("warned")
                .into_iter()
                .nth(number % 3)
                .expect("one of three")
                .within(12);
            let message = ledger.ask(&review);
            assert!(message.contains(cause), "{message}");
            // What needs no cluster is judged as ever.
            ledger.ask(&Review::status_write(number));
        });
    }
}

fn idle_job_manager() -> FakeServer {
    FakeServer::always(Answer::Json(json!({"jobs": []})))
}

#[test]
fn weir_answers_in_time_while_the_api_server_stalls_or_is_down_and_refuses_again_once_it_is_back() {
    let plane = ControlPlane::builder().minimal_crds().start();
    let job_manager = idle_job_manager();
    let weir = weir()
        .cluster(&plane)
        .jobmanager_url(&job_manager.url())
        .start();
    let (suspects, ledger) = (Suspects::store(&plane), Ledger::new(&weir));
    suspects.are_refused(&ledger);

    plane.pause();
    suspects.are_admitted_because("the API server did not answer in time", &ledger);
    assert_healthy(&weir);
    plane.resume();
    suspects.are_refused(&ledger);

    plane.stop();
    suspects.are_admitted_because("the request to the API server failed", &ledger);
    assert_healthy(&weir);
    plane.restart();
    suspects.are_refused(&ledger);
    ledger.assert_nothing_lost();
}

#[test]
fn a_missing_permission_is_named_and_a_granted_one_needs_no_restart() {
    let (plane, job_manager) = (ControlPlane::shared(), idle_job_manager());
    let (api, namespace) = (plane.admin(), plane.namespace("powerless"));
    let kubeconfig = plane.kubeconfig_for(&api.token(&namespace, "weir"));
    let weir = weir()
        .kubeconfig(&kubeconfig)
        .jobmanager_url(&job_manager.url())
        .start();
    let (suspects, ledger) = (Suspects::store(plane), Ledger::new(&weir));

    suspects.are_admitted_because("is forbidden", &ledger);
    assert_healthy(&weir);
    api.make_admin(&format!("system:serviceaccount:{namespace}:weir"));
    suspects.are_refused(&ledger);
    ledger.assert_nothing_lost();
}

/// The index reads every namespace, and a review only its own.
fn is_for_index(request: &Request) -> bool {
    request.path.contains("/v1beta1/flinksessionjobs")
}

/// An API server that denies the watch of session jobs, so that every delete needs a list.
fn without_index(script: impl Fn(&Request) -> Answer + Send + Sync + 'static) -> FakeServer {
    FakeServer::start(move |request| match is_for_index(request) {
        true => Answer::Status(403, json!({"code": 403}).to_string()),
        false => script(request),
    })
}

/// Those for reviews.
fn reads(server: &FakeServer, path: &str) -> usize {
    let requests = server.requests().into_iter();
    requests
        .filter(|it| it.path.contains(path) && !is_for_index(it))
        .count()
}

/// For the API server and for JobManagers.
fn weir_that_asks(server: &FakeServer) -> (Weir, TempDir) {
    let folder = scratch_dir("fake-cluster");
    let kubeconfig = anonymous_kubeconfig(folder.path(), &server.url());
    let weir = weir().kubeconfig(&kubeconfig).jobmanager_url(&server.url());
    (weir.start(), folder)
}

#[test]
fn a_list_that_stalls_halfway_refuses_only_a_cluster_whose_job_it_has_shown() {
    let plane = ControlPlane::shared();
    let (api, namespace) = (plane.admin(), plane.namespace("halfway"));
    let [shown, unknown] = ["shown", "unknown"]
        .map(|name| fixtures::deploy(&api, &fixtures::session_cluster(&namespace, name)));
    let first_page = json!({
        "metadata": {"continue": "more"},
        "items": [fixtures::session_job(&namespace, "orders", "shown")],
    });
    let stalling = without_index(move |request| match request.path.contains("continue=") {
        true => Answer::Hang,
        false => Answer::Json(first_page.clone()),
    });
    let (weir, _folder) = weir_that_asks(&stalling);
    let ledger = Ledger::new(&weir);

    let refusal = ledger.ask(&Review::delete(&shown, "refused").within(5));
    assert!(refusal.starts_with("blocked-delete: "), "{refusal}");
    assert!(
        refusal.contains("at least 1 FlinkSessionJob (orders)"),
        "{refusal}"
    );
    let warning = ledger.ask(&Review::delete(&unknown, "warned").within(5));
    assert!(warning.contains("did not answer in time"), "{warning}");
}

#[test]
fn a_delete_does_not_join_a_list_that_began_before_it() {
    let cluster = Suspects::store(ControlPlane::shared()).occupied_cluster;
    let lists = AtomicUsize::new(0);
    let slow = without_index(move |request| {
        if !request.path.contains("flinksessionjobs") {
            return Answer::Json(json!({"jobs": []}));
        }
        if lists.fetch_add(1, Ordering::Relaxed) > 0 {
            return Answer::Json(
                json!({"items": [fixtures::session_job("any", "new", "occupied")]}),
            );
        }
        std::thread::sleep(Duration::from_secs(3));
        Answer::Json(json!({"items": []}))
    });
    let (weir, _folder) = weir_that_asks(&slow);
    let ledger = Ledger::new(&weir);
    std::thread::scope(|scope| {
        scope.spawn(|| ledger.ask(&Review::delete(&cluster, "allowed")));
        eventually("a list is under way", || {
            reads(&slow, "flinksessionjobs") == 1
        });
        let refusal = ledger.ask(&Review::delete(&cluster, "refused"));
        assert!(
            refusal.contains("hang on 1 FlinkSessionJob (new)"),
            "{refusal}"
        );
    });
    assert_eq!(reads(&slow, "flinksessionjobs"), 2);
}

#[test]
fn a_job_in_the_index_refuses_only_once_the_api_server_has_confirmed_it() {
    let plane = ControlPlane::shared();
    let (api, namespace) = (plane.admin(), plane.namespace("lagging"));
    let names = ["stays", "gone", "going", "moved", "unanswered"];
    let job = |name: &str| fixtures::session_job(&namespace, name, name);
    let index = json!({"metadata": {"resourceVersion": "1"}, "items": names.map(job)});
    let (stays, mut going, mut moved) = (job("stays"), job("going"), job("moved"));
    going["metadata"]["deletionTimestamp"] = jiff::Timestamp::now().to_string().into();
    moved["spec"]["deploymentName"] = "another".into();
    let lagging = FakeServer::start(move |request| {
        match request
            .path
            .split('?')
            .next()
            .unwrap()
            .rsplit('/')
            .next()
            .unwrap()
        {
            _ if request.path.contains("watch=true") => Answer::Hang,
            _ if is_for_index(request) => Answer::Json(index.clone()),
            "stays" => Answer::Json(stays.clone()),
            "going" => Answer::Json(going.clone()),
            "moved" => Answer::Json(moved.clone()),
            "unanswered" => Answer::Hang,
            "flinksessionjobs" => Answer::Json(json!({"items": [stays, going, moved]})),
            "overview" => Answer::Json(json!({"jobs": []})),
            _ => Answer::Status(404, json!({"code": 404}).to_string()),
        }
    });
    let (weir, _folder) = weir_that_asks(&lagging);
    let ledger = Ledger::new(&weir);
    for (name, verdict, words, lists) in [
        ("stays", "refused", "hang on 1 FlinkSessionJob (stays)", 0),
        ("gone", "allowed", "nothing holds the finalizer", 1),
        ("going", "warned", "may be about to go", 2),
        ("moved", "allowed", "nothing holds the finalizer", 3),
        ("unanswered", "warned", "did not answer in time", 3),
    ] {
        let cluster = fixtures::deploy(&api, &fixtures::session_cluster(&namespace, name));
        let message = ledger.ask(&Review::delete(&cluster, verdict).within(8));
        assert!(message.contains(words), "{name}: {message}");
        assert_eq!(reads(&lagging, "flinksessionjobs?"), lists, "{name}");
    }
}

fn throttled() -> Answer {
    Answer::Raw(
        b"HTTP/1.1 429 Too Many Requests\r\nRetry-After: 1\r\nConnection: close\r\n\r\nToo many requests, please try again later.\n".into(),
    )
}

#[test]
fn a_request_that_is_always_throttled_is_given_up_on_after_a_few_tries() {
    let throttling = FakeServer::always(throttled());
    let (weir, _folder) = weir_that_asks(&throttling);
    let ledger = Ledger::new(&weir);

    let suspects = Suspects::store(ControlPlane::shared());
    let facts = [
        "/flinksessionjobs",
        "/flinkdeployments/terminating",
        "/pods/operator-that-is-gone",
    ];
    for (review, fact) in suspects.reviews("warned").iter().zip(facts) {
        let message = ledger.ask(review);
        assert!(message.contains("the API server answered 429"), "{message}");
        assert_eq!(reads(&throttling, fact), 6, "{fact}");
    }
    suspects.are_admitted_because("the API server answered 429", &ledger);
    assert_healthy(&weir);
    ledger.assert_nothing_lost();
}

#[test]
fn a_list_that_meets_a_passing_fault_is_read_again_and_the_delete_is_refused() {
    let cluster = Suspects::store(ControlPlane::shared()).occupied_cluster;
    let page = json!({"items": [fixtures::session_job("any", "orders", "occupied")]});
    let faults = Mutex::new(vec![
        throttled(),
        Answer::Status(503, "{}".into()),
        Answer::Raw(Vec::new()),
    ]);
    let api_server = without_index(move |request| {
        if !request.path.contains("flinksessionjobs") {
            return Answer::Json(json!({"jobs": []}));
        }
        faults
            .lock()
            .unwrap()
            .pop()
            .unwrap_or_else(|| Answer::Json(page.clone()))
    });
    let (weir, _folder) = weir_that_asks(&api_server);

    let refusal = Ledger::new(&weir).ask(&Review::delete(&cluster, "refused").within(5));

    assert!(
        refusal.contains("hang on 1 FlinkSessionJob (orders)"),
        "{refusal}"
    );
}

#[test]
fn fifty_deletes_at_once_share_their_lists_and_none_misses_its_blocker() {
    let cluster = Suspects::store(ControlPlane::shared()).occupied_cluster;
    let jobs = (0..1000)
        .map(|n| fixtures::session_job("any", &format!("job-{n}"), &format!("cluster-{}", n / 20)));
    let page = json!({"items": Vec::from_iter(jobs)});
    let api_server = without_index(move |request| {
        if !request.path.contains("flinksessionjobs") {
            return Answer::Json(json!({"jobs": []}));
        }
        std::thread::sleep(Duration::from_millis(500));
        Answer::Json(page.clone())
    });
    let (weir, _folder) = weir_that_asks(&api_server);
    let (ledger, all_connected) = (Ledger::new(&weir), Barrier::new(50));

    at_once(50, |number| {
        let (mut cluster, mut caller) = (cluster.clone(), ledger.connect());
        cluster["metadata"]["name"] = format!("cluster-{number}").into();
        all_connected.wait();
        let refusal = ledger.ask_on(&mut caller, &Review::delete(&cluster, "refused").within(12));
        assert!(refusal.contains("hang on 20 FlinkSessionJobs"), "{refusal}");
    });

    let lists = reads(&api_server, "flinksessionjobs");
    assert!(lists <= 4, "{lists} lists");
}
