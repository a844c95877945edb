//! The delete of a session cluster in a namespace of many session jobs, beside a plain list of them.

use std::io::Read;
use std::time::Instant;

use serde_json::json;
use weir_lab::{Answer, FakeServer, fixtures};

use crate::caller::Server;
use crate::objects;
use crate::report::{self, interleaved, median, target};

const COUNTS: [usize; 2] = [1_000, 10_000];
const CLUSTERS: usize = 10;
const ROUNDS: usize = 7;
/// The default registration's.
const TIMEOUT_MILLIS: f64 = 5_000.0;

pub fn run() {
    let plane = crate::control_plane();
    let (api, namespace) = (plane.admin(), plane.namespace("team"));
    let job_managers = FakeServer::always(Answer::Json(json!({"jobs": []})));
    let weir = crate::weir()
        .cluster(&plane)
        .jobmanager_url(&job_managers.url())
        .start();
    let cluster = objects::deploy(&api, &fixtures::session_cluster(&namespace, "cluster-0"));

    api.make_admin(&format!("system:serviceaccount:{namespace}:default"));
    let api_server = Server::new(
        plane.url().trim_start_matches("https://"),
        plane.ca().as_bytes(),
    );
    let request = format!(
        "GET /apis/{}/namespaces/{namespace}/flinksessionjobs HTTP/1.1\r\nHost: localhost\r\nAuthorization: Bearer {}\r\n\
         Connection: close\r\n\r\n",
        fixtures::FLINK_API,
        api.token(&namespace, "default"),
    );
    let list = || {
        let (mut caller, mut reply) = (api_server.connect().expect("connect"), Vec::new());
        caller
            .send(request.as_bytes())
            .and_then(|()| caller.read_to_end(&mut reply))
            .expect("a list");
        reply.starts_with(b"HTTP/1.1 200")
    };
    // Anything else means that weir ran out of time, and admitted the delete.
    let delete = || {
        api.dry_run()
            .delete(&cluster)
            .message()
            .contains("blocked-delete")
    };

    report::table(
        "A refused delete among many session jobs",
        "Session jobs | Delete, ms | Plain list, ms | Ratio | Refused | Target | Growth | Target",
    );
    let (mut stored, mut previous) = (0, None);
    for count in COUNTS {
        objects::store_each(stored..count, |number| {
            let (name, cluster) = (
                format!("job-{number}"),
                format!("cluster-{}", number % CLUSTERS),
            );
            objects::deploy(&api, &fixtures::session_job(&namespace, &name, &cluster));
        });
        weir.register(&plane, &namespace);
        let results = interleaved(ROUNDS, &[&delete as &dyn Fn() -> bool, &list], |request| {
            let start = Instant::now();
            (request(), start.elapsed().as_secs_f64() * 1e3)
        });
        weir.unregister();
        let [refused, listed] = results
            .each_ref()
            .map(|rounds| rounds.iter().filter(|round| round.0).count());
        assert_eq!(listed, ROUNDS, "a plain list failed");
        let [time, list_time] =
            results.map(|rounds| median(&rounds.iter().map(|round| round.1).collect::<Vec<_>>()));
        let growth = previous.map_or(" | ".to_owned(), |previous: f64| {
            let (growth, linear) = (time / previous, (count / stored) as f64);
            format!(
                "{growth:.1}× | {}",
                target(&format!("≤ {linear}×"), growth <= linear)
            )
        });
        println!(
            "| {count} | {time:.0} | {list_time:.0} | {:.2}× | {refused} of {ROUNDS} | {} | {growth} |",
            time / list_time,
            target(
                "≤ half the timeout",
                refused == ROUNDS && time <= TIMEOUT_MILLIS / 2.0
            ),
        );
        (stored, previous) = (count, Some(time));
    }
}
