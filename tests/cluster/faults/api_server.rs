//! An API server that stops, stalls, throttles or denies. weir admits what it cannot judge, and says why.

use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Barrier, Mutex};
use std::time::Duration;

use serde_json::{Value, json};
use tempfile::TempDir;
use weir_lab::{
    Answer, ControlPlane, FakeServer, Weir, anonymous_kubeconfig, eventually, fixtures, scratch_dir,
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
    let stalling = FakeServer::start(move |request| match request.path.contains("continue=") {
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
fn a_slow_list_is_read_to_its_end_unless_a_job_has_settled_the_verdict() {
    let plane = ControlPlane::shared();
    let (api, namespace) = (plane.admin(), plane.namespace("slow"));
    let [early, late] = ["early", "late"]
        .map(|name| fixtures::deploy(&api, &fixtures::session_cluster(&namespace, name)));
    let job = |name, cluster| fixtures::session_job(&namespace, name, cluster);
    let mut going = job("going", "late");
    going["metadata"]["deletionTimestamp"] = jiff::Timestamp::now().to_string().into();
    let first_page =
        json!({"metadata": {"continue": "more"}, "items": [job("orders", "early"), going]});
    let last_page = json!({"items": [job("clicks", "early"), job("views", "late")]});
    let slow = FakeServer::start(move |request| {
        if request.path.contains("continue=") {
            std::thread::sleep(Duration::from_millis(700));
            return Answer::Json(last_page.clone());
        }
        if request.path.contains("flinksessionjobs") {
            std::thread::sleep(Duration::from_millis(1100));
        }
        Answer::Json(first_page.clone())
    });
    let (weir, _folder) = weir_that_asks(&slow);
    let ledger = Ledger::new(&weir);

    for (cluster, blockers) in [
        (early, "hang on at least 1 FlinkSessionJob (orders)"),
        (
            late,
            "hang on 2 FlinkSessionJobs (going [terminating], views)",
        ),
    ] {
        let refusal = ledger.ask(&Review::delete(&cluster, "refused").within(12));
        assert!(refusal.starts_with("blocked-delete: "), "{refusal}");
        assert!(refusal.contains(blockers), "{refusal}");
    }
}

#[test]
fn a_delete_that_has_no_time_for_its_own_list_is_refused_for_a_job_that_the_one_before_found() {
    let plane = ControlPlane::shared();
    let (api, namespace) = (plane.admin(), plane.namespace("queued"));
    let [first, held, freed] = ["first", "held", "freed"]
        .map(|name| fixtures::deploy(&api, &fixtures::session_cluster(&namespace, name)));
    let [stays, goes] = [("stays", "held"), ("goes", "freed")]
        .map(|(name, cluster)| fixtures::session_job(&namespace, name, cluster));
    let blocker = fixtures::session_job(&namespace, "orders", "first");
    let lists = AtomicUsize::new(0);
    let slow = FakeServer::start(
        move |request| match request.path.split('?').next().unwrap() {
            path if path.ends_with("/stays") => Answer::Json(stays.clone()),
            path if !path.ends_with("/flinksessionjobs") => {
                Answer::Status(404, json!({"code": 404}).to_string())
            }
            _ if lists.fetch_add(1, Ordering::Relaxed) > 0 => Answer::Hang,
            _ => {
                std::thread::sleep(Duration::from_secs(3));
                Answer::Json(json!({"items": [blocker, stays, goes]}))
            }
        },
    );
    let (weir, _folder) = weir_that_asks(&slow);
    let ledger = Ledger::new(&weir);

    let [refusal, warning] = std::thread::scope(|scope| {
        let ask = |cluster, verdict| {
            let (ledger, review) = (&ledger, Review::delete(cluster, verdict).within(10));
            scope.spawn(move || ledger.ask(&review))
        };
        ask(&first, "refused");
        eventually("the first list is under way", || {
            slow.requests()
                .iter()
                .any(|request| request.path.contains("flinksessionjobs"))
        });
        [ask(&held, "refused"), ask(&freed, "warned")].map(|asked| asked.join().unwrap())
    });

    assert!(refusal.starts_with("blocked-delete: "), "{refusal}");
    assert!(
        refusal.contains("at least 1 FlinkSessionJob (stays)"),
        "{refusal}"
    );
    assert!(warning.contains("did not answer in time"), "{warning}");
}

#[test]
fn a_delete_that_comes_during_the_first_page_shares_the_rest_of_a_new_list() {
    let plane = ControlPlane::shared();
    let (api, namespace) = (plane.admin(), plane.namespace("joined"));
    let clusters = ["first", "second"]
        .map(|name| fixtures::deploy(&api, &fixtures::session_cluster(&namespace, name)));
    let jobs = ["first", "second"]
        .map(|name| fixtures::session_job(&namespace, &format!("on-{name}"), name));
    let slow = FakeServer::start(move |request| {
        if request.path.contains("continue=") {
            return Answer::Json(json!({"items": jobs}));
        }
        std::thread::sleep(Duration::from_secs(3));
        Answer::Json(json!({"metadata": {"continue": "more"}, "items": []}))
    });
    let (weir, _folder) = weir_that_asks(&slow);
    let ledger = Ledger::new(&weir);
    let pages = || {
        let lists = slow
            .requests()
            .into_iter()
            .filter(|request| request.path.contains("flinksessionjobs"));
        Vec::from_iter(lists.map(|request| {
            if request.path.contains("continue=") {
                2
            } else {
                1
            }
        }))
    };

    let refusals = std::thread::scope(|scope| {
        let asked = clusters.each_ref().map(|cluster| {
            let asked = scope.spawn(|| ledger.ask(&Review::delete(cluster, "refused").within(30)));
            eventually("a list is under way", || !pages().is_empty());
            asked
        });
        asked.map(|asked| asked.join().unwrap())
    });

    for (refusal, job) in refusals.iter().zip(["(on-first)", "(on-second)"]) {
        assert!(
            refusal.starts_with("blocked-delete: ") && refusal.contains(job),
            "{refusal}"
        );
    }
    assert_eq!(pages(), [1, 1, 2]);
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

    Suspects::store(ControlPlane::shared())
        .are_admitted_because("the API server answered 429", &ledger);

    let requests = throttling.requests();
    // Ten reviews need each of these facts. Each tries again, and no more than six times in all.
    for fact in [
        "/flinksessionjobs",
        "/flinkdeployments/terminating",
        "/pods/operator-that-is-gone",
    ] {
        let reads = requests
            .iter()
            .filter(|request| request.path.contains(fact))
            .count();
        assert!((2..=10 * 6).contains(&reads), "{reads} reads of {fact}");
    }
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
    let api_server = FakeServer::start(move |_| {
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
    let api_server = FakeServer::start(move |request| {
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

    let requests = api_server.requests();
    let lists = requests
        .iter()
        .filter(|request| request.path.contains("flinksessionjobs"))
        .count();
    assert!(lists <= 4, "{lists} lists");
}
