//! The server's CPU time for one review, beside a constant answer and beside kube's own parse.

use std::time::Duration;

use crate::baseline::Baseline;
use crate::caller::Server;
use crate::load;
use crate::report::{self, interleaved, kilobytes, median};
use crate::reviews::{CAPTURED, Review};

const ROUNDS: usize = 15;
const ROUND: Duration = Duration::from_millis(200);

pub fn run() {
    let weir = crate::weir().start();
    let [constant, kube] = ["constant", "kube"].map(|kind| Baseline::start(kind, &weir));
    let servers = [
        (Server::of(&weir), weir.process().pid()),
        (constant.server.clone(), constant.process.pid()),
        (kube.server.clone(), kube.process.pid()),
    ];
    let row = |name: &str, review: &Review| {
        let request = review.request();
        let response = servers[0]
            .0
            .connect()
            .and_then(|mut caller| caller.ask(&request));
        review.assert_judged(&response.expect("an answer"));
        let measure =
            |(server, pid): &(Server, u32)| load::apply(server, *pid, &request, ROUND).cpu_micros;
        let [weir, constant, kube] =
            interleaved(ROUNDS, &servers, measure).map(|rounds| median(&rounds));
        println!(
            "| {name} | {} | {weir:.1} | {constant:.1} | {:.2}× | {kube:.1} | {:.2}× |",
            kilobytes(review.body.len()),
            weir / constant,
            weir / kube,
        );
    };
    let captured = &*CAPTURED;
    report::table(
        "Server CPU for one review",
        "Review | Size | weir, µs | Constant, µs | Ratio | kube's parse, µs | Ratio",
    );
    for reviews in captured {
        for (name, review) in [
            ("correct status write", &reviews.status_write),
            ("refused stale write", &reviews.stale_write),
            ("edit, mutating phase", &reviews.edit_mutation),
            ("edit, validating phase", &reviews.edit),
        ] {
            row(name, review);
        }
    }
    assert_eq!(weir.metric("weir_audit_records_dropped_total", &[]), 0.0);
}
