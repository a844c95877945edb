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
    let [occupied, empty] = ["cluster-0", "empty"]
        .map(|name| objects::deploy(&api, &fixtures::session_cluster(&namespace, name)));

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
    let refuse = || {
        let reply = api.dry_run().delete(&occupied);
        !reply.is_ok() && reply.message().contains("blocked-delete")
    };
    // weir warns when it runs out of time.
    let admit = || {
        let reply = api.dry_run().delete(&empty);
        reply.is_ok() && reply.warnings.is_empty()
    };

    report::table(
        "A delete among many session jobs",
        "Request | Session jobs | Median, ms | Ratio to the list | Judged in time | Target | Growth | Target",
    );
    let (mut stored, mut previous) = (0, [None; 3]);
    for count in COUNTS {
        objects::store_each(stored..count, |number| {
            let (name, cluster) = (
                format!("job-{number}"),
                format!("cluster-{}", number % CLUSTERS),
            );
            objects::deploy(&api, &fixtures::session_job(&namespace, &name, &cluster));
        });
        weir.register(&plane, &namespace);
        let requests = [&list as &dyn Fn() -> bool, &refuse, &admit];
        let results = interleaved(ROUNDS, &requests, |request| {
            let start = Instant::now();
            (request(), start.elapsed().as_secs_f64() * 1e3)
        });
        weir.unregister();
        let successes = results
            .each_ref()
            .map(|rounds| rounds.iter().filter(|round| round.0).count());
        assert_eq!(successes[0], ROUNDS, "a plain list failed");
        let times =
            results.map(|rounds| median(&rounds.iter().map(|round| round.1).collect::<Vec<_>>()));
        for (row, name) in ["plain list", "refused delete", "admitted delete"]
            .into_iter()
            .enumerate()
        {
            let (time, judged) = (times[row], successes[row]);
            let of_weir = |cell: String| if row > 0 { cell } else { String::new() };
            let growth = previous[row].map_or(" | ".to_owned(), |previous: f64| {
                let (growth, linear) = (time / previous, (count / stored) as f64);
                let is_linear = target(&format!("≤ {linear}×"), growth <= linear);
                format!("{growth:.1}× | {}", of_weir(is_linear))
            });
            let is_quick = judged == ROUNDS && time <= TIMEOUT_MILLIS / 2.0;
            println!(
                "| {name} | {count} | {time:.0} | {:.2}× | {} | {} | {growth} |",
                time / times[0],
                of_weir(format!("{judged} of {ROUNDS}")),
                of_weir(target("≤ half the timeout", is_quick)),
            );
        }
        (stored, previous) = (count, times.map(Some));
    }
}
