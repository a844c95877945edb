//! Deletes of session clusters in a namespace of many session jobs, beside a plain list of them.

use serde_json::{Value, json};
use weir_lab::{Answer, Api, FakeServer, fixtures};

use crate::objects;
use crate::plain_list::PlainList;
use crate::report::{self, interleaved, median, millis, target};

const COUNTS: [usize; 2] = [1_000, 5_000];
const CLUSTERS: usize = 50;
/// So many clusters have one job each, at the very end of the list. The others have none.
const BLOCKED: usize = CLUSTERS / 2;
const ROUNDS: usize = 7;

pub fn run() {
    let plane = crate::control_plane();
    let (api, namespace) = (plane.admin(), plane.namespace("team"));
    let job_managers = FakeServer::always(Answer::Json(json!({"jobs": []})));
    let weir = crate::weir()
        .cluster(&plane)
        .jobmanager_url(&job_managers.url())
        .start();
    let store_job = |name: String, cluster: &str| {
        objects::deploy(&api, &fixtures::session_job(&namespace, &name, cluster));
    };
    let clusters = Vec::from_iter((0..CLUSTERS).map(|number| {
        let name = format!("cluster-{number}");
        if number < BLOCKED {
            store_job(format!("last-{number}"), &name);
        }
        objects::deploy(&api, &fixtures::session_cluster(&namespace, &name))
    }));
    let path = format!(
        "/apis/{}/namespaces/{namespace}/flinksessionjobs",
        fixtures::FLINK_API
    );
    let plain = PlainList::new(&plane);

    report::table(
        "Deletes among many session jobs",
        "Deletes at once | Session jobs | Until the last answer, ms | A plain list, ms | Ratio | Blockers missed | Others admitted with a warning | Target",
    );
    let mut stored = BLOCKED;
    for count in COUNTS {
        objects::store_each(stored..count, |number| {
            store_job(format!("job-{number}"), "busy")
        });
        stored = count;
        weir.register(&plane, &namespace);
        let [lists, deletes @ ..] = interleaved(ROUNDS, &[0, 1, CLUSTERS], |&at_once| {
            let mut wrong = Vec::new();
            let time = millis(|| match at_once {
                0 => plain.read(&path),
                _ => wrong = wrong_verdicts(&api, &clusters[..at_once]),
            });
            (time, wrong)
        });
        weir.unregister();
        let time =
            |rounds: &[(f64, Vec<usize>)]| median(&Vec::from_iter(rounds.iter().map(|it| it.0)));
        for (at_once, rounds) in [1, CLUSTERS].into_iter().zip(deletes) {
            let ratio = time(&rounds) / time(&lists);
            let wrong = rounds.iter().flat_map(|round| &round.1);
            let (missed, warned): (Vec<usize>, Vec<usize>) =
                wrong.partition(|number| **number < BLOCKED);
            let blocked = at_once.min(BLOCKED);
            println!(
                "| {at_once} | {count} | {:.0} | {:.0} | {ratio:.2}× | {} of {} | {} of {} | {} |",
                time(&rounds),
                time(&lists),
                missed.len(),
                blocked * ROUNDS,
                warned.len(),
                (at_once - blocked) * ROUNDS,
                target("≤ 2.5×, none missed", ratio <= 2.5 && missed.is_empty()),
            );
        }
    }
}

/// Deletes them all at once, as a dry run, and returns the numbers of those that weir had no time to judge.
fn wrong_verdicts(api: &Api, clusters: &[Value]) -> Vec<usize> {
    let is_right = |number: usize, cluster| {
        let reply = api.dry_run().delete(cluster);
        match number < BLOCKED {
            true => !reply.is_ok() && reply.message().contains("blocked-delete"),
            false => {
                assert!(reply.is_ok(), "{}", reply.message());
                reply.warnings.is_empty()
            }
        }
    };
    std::thread::scope(|scope| {
        let deletes = clusters.iter().enumerate();
        let deletes = Vec::from_iter(
            deletes.map(|(number, cluster)| scope.spawn(move || is_right(number, cluster))),
        );
        let verdicts = deletes
            .into_iter()
            .map(|delete| delete.join().expect("a delete"));
        verdicts
            .enumerate()
            .filter_map(|(number, is_right)| (!is_right).then_some(number))
            .collect()
    })
}
