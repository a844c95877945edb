//! The server's CPU time for one review, beside a constant answer and beside kube's own parse.

use std::time::Duration;

use crate::baseline::Baseline;
use crate::caller::Server;
use crate::load;
use crate::report::{self, interleaved, kilobytes, median, target};
use crate::reviews::{CAPTURED, Review};

const ROUNDS: usize = 9;
const ROUND: Duration = Duration::from_millis(200);

pub fn run() {
    let weir = crate::weir().start();
    let [constant, kube] = ["constant", "kube"].map(|kind| Baseline::start(kind, &weir));
    let servers = [
        (Server::of(&weir), weir.process().pid()),
        (constant.server.clone(), constant.process.pid()),
        (kube.server.clone(), kube.process.pid()),
    ];
    let row = |name: &str, review: &Review, targets: [bool; 2]| {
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
        let verdicts = [
            target("≤ 2×", weir <= 2.0 * constant),
            target("≤ 1/3", weir <= kube / 3.0),
        ];
        let [of_constant, of_kube] =
            [0, 1].map(|index| if targets[index] { &verdicts[index] } else { "" });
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
    for (index, reviews) in captured.iter().enumerate() {
        row(
            "correct status write",
            &reviews.status_write,
            [true, index > 0],
        );
    }
    for reviews in captured {
        row("refused stale write", &reviews.stale_write, [false; 2]);
    }
    for reviews in captured {
        row("update of the spec", &reviews.update, [false; 2]);
    }
    assert_eq!(weir.metric("weir_audit_records_dropped_total", &[]), 0.0);
}
