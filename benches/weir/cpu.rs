//! The server's CPU time for one review, beside a constant answer and beside kube's own parse.

use std::time::Duration;

use crate::baseline::Baseline;
use crate::caller::Server;
use crate::load;
use crate::report::{self, interleaved, kilobytes, median, target};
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
    let row = |name: &str, review: &Review, is_large: bool| {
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
        let of_constant = target("≤ 2×", weir <= 2.0 * constant);
        let of_kube = if is_large {
            target("≤ 1/3", weir <= kube / 3.0)
        } else {
            String::new()
        };
        println!(
            "| {name} | {} | {weir:.1} | {constant:.1} | {:.2}× | {of_constant} | {kube:.1} | {:.2}× | {of_kube} |",
            kilobytes(review.body.len()),
            weir / constant,
            weir / kube,
        );
    };
    let captured = &*CAPTURED;
    report::table(
        "Server CPU for one review",
        "Review | Size | weir, µs | Constant, µs | Ratio | Target | kube's parse, µs | Ratio | Target",
    );
    for (size, reviews) in captured.iter().enumerate() {
        for (name, review) in [
            ("correct status write", &reviews.status_write),
            ("refused stale write", &reviews.stale_write),
            ("update of the spec", &reviews.update),
        ] {
            row(name, review, size > 0);
        }
    }
    assert_eq!(weir.metric("weir_audit_records_dropped_total", &[]), 0.0);
}
