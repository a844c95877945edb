//! Refused deletes of a session cluster among many session jobs, beside a delete that no webhook sees.

use std::sync::atomic::{AtomicBool, Ordering};

use serde_json::{Value, json};
use weir_lab::{Answer, Api, FakeServer, Registration, fixtures};

use crate::plain_list::PlainList;
use crate::report::{self, interleaved, median, millis};
use crate::{etcd, objects, scaled};

/// All on the cluster that is deleted.
const SESSION_JOBS: [usize; 2] = [10, scaled(10_000)];
const ROUNDS: usize = scaled(10);
const ADMISSIONS: usize = 3;
const DELETES: usize = 20;
/// Each has one session job, at the very end of the list.
const CLUSTERS: usize = scaled(100);
/// They list all the session jobs without a pause.
const READERS: usize = 4;

pub fn run() {
    let plane = crate::control_plane();
    let (api, namespace) = (plane.admin(), plane.namespace("team"));
    let store = |cluster: &str, job: &str| {
        let job = fixtures::session_job(&namespace, job, cluster);
        let cluster = fixtures::session_cluster(&namespace, cluster);
        [cluster, job].map(|resource| objects::deploy(&api, &resource))
    };
    let [busy, job] = store("busy", "orders");
    let clusters =
        (0..CLUSTERS).map(|n| store(&format!("cluster-{n}"), &format!("zz-{n}"))[0].take());
    let clusters = Vec::from_iter(clusters);
    let empty = objects::deploy(&api, &fixtures::session_cluster(&namespace, "empty"));
    let job_managers = FakeServer::always(Answer::Json(json!({"jobs": []})));
    // Enough for the list that an admission needs.
    let weir = crate::weir()
        .config("registration: {timeoutSeconds: 30}")
        .cluster(&plane)
        .jobmanager_url(&job_managers.url());

    for count in SESSION_JOBS {
        etcd::copy(&plane, &job, "orders", |n| format!("orders-{n}"), count - 1);
        let weir = weir.clone().start();
        let variants = [weir.webhook_configurations(), Vec::new()];
        let times = interleaved(ROUNDS, &variants, |configurations| {
            let registration = Registration::new(&plane, configurations.clone(), &[]);
            let delete = || assert_eq!(is_refused(&api, &busy), !configurations.is_empty());
            let times = Vec::from_iter((0..DELETES).map(|_| millis(delete)));
            registration.remove();
            times
        });
        let what = format!("A refused delete, {count} session jobs, beside a plain delete");
        report::ratio(&what, times.map(|it| median(&it.concat())), "ms", Some(5.0));
    }

    let plain = PlainList::new(&plane);
    let list = || plain.read(&format!("/apis/{}/flinksessionjobs", fixtures::FLINK_API));
    let patient = weir.clone().start();
    patient.register(&plane, &namespace);
    let admit = || assert!(api.dry_run().delete(&empty).warnings.is_empty());
    let times = interleaved(ADMISSIONS, &[&admit as &dyn Fn(), &list], |work| {
        millis(work) / 1e3
    });
    let what = format!(
        "An admitted delete, {} session jobs, beside a plain list",
        SESSION_JOBS[1]
    );
    report::ratio(&what, times.map(|it| median(&it)), "s", None);
    patient.unregister();
    drop(patient);

    let (weir, is_over) = (weir.config("").start(), AtomicBool::new(false));
    weir.register(&plane, &namespace);
    let slipped = std::thread::scope(|scope| {
        for _ in 0..READERS {
            scope.spawn(|| {
                while !is_over.load(Ordering::Relaxed) {
                    list();
                }
            });
        }
        let deletes = clusters
            .iter()
            .map(|it| scope.spawn(|| is_refused(&api, it)));
        let verdicts = Vec::from_iter(deletes).into_iter().map(|it| it.join());
        let slipped = verdicts.filter(|it| !matches!(it, Ok(true))).count();
        is_over.store(true, Ordering::Relaxed);
        slipped
    });
    let what = format!("Blocked deletes that slip, of {CLUSTERS} at once on a starved API server");
    report::amount(&what, slipped as f64, "", 0.0);
}

fn is_refused(api: &Api, cluster: &Value) -> bool {
    let reply = api.dry_run().delete(cluster);
    let is_refused = reply
        .message()
        .contains("denied the request: blocked-delete");
    assert!(is_refused || reply.is_ok(), "{reply}");
    is_refused
}
