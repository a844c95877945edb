//! A correct status write through a real API server, with and without weir's registration.

use std::time::Instant;

use serde_json::Value;
use weir_lab::{Api, Registration};

use crate::objects;
use crate::report::{self, interleaved, kilobytes, median, percentile, target};
use crate::reviews::CAPTURED;

const ROUNDS: usize = 40;
const WRITES: usize = 50;
/// The API server compiles the filters, and connects, during the first writes after a change.
const UNTIMED_WRITES: usize = 5;

pub fn run() {
    let sizes = [&CAPTURED[0], &CAPTURED[1]];
    let plane = crate::control_plane();
    let weir = crate::weir().cluster(&plane).start();
    let unfiltered = crate::weir()
        .cluster(&plane)
        .config("registration: {filters: false}")
        .start();
    let mut stored = sizes.map(|reviews| {
        let deployment = objects::deployment(&plane.namespace("team"), "orders", reviews.parts);
        objects::deploy(&plane.admin(), &deployment)
    });
    let operator = objects::operator(&plane.admin()).status();

    // A namespace that is left out would still pay for the selectors, so the baseline has no registration at all.
    let variants = [
        Vec::new(),
        weir.webhook_configurations(),
        unfiltered.webhook_configurations(),
    ];
    let results = interleaved(ROUNDS, &variants, |configurations| {
        let registration = Registration::new(&plane, configurations.clone(), &[]);
        let times = stored.each_mut().map(|stored| write(&operator, stored));
        registration.remove();
        times
    });
    assert_eq!(
        weir.metric("weir_decisions_total", &[]),
        0.0,
        "a correct write passed the filters"
    );
    let writes = ROUNDS * sizes.len() * (UNTIMED_WRITES + WRITES);
    assert!(
        unfiltered.metric("weir_decisions_total", &[r#"verdict="allowed""#]) >= 2.0 * writes as f64
    );

    report::table(
        "A correct status write through the API server",
        "Registration | Size of a review | Median, ms | p99, ms | Ratio of medians | Target",
    );
    for (size, reviews) in sizes.iter().enumerate() {
        let times = results.each_ref().map(|rounds| {
            rounds
                .iter()
                .flat_map(|round| round[size].clone())
                .collect::<Vec<_>>()
        });
        for (name, own) in ["no webhook", "default", "`filters: false`"]
            .into_iter()
            .zip(&times)
        {
            let ratio = median(own) / median(&times[0]);
            println!(
                "| {name} | {} | {:.2} | {:.2} | {ratio:.3}× | {} |",
                kilobytes(reviews.status_write.body.len()),
                median(own),
                percentile(own, 99),
                if name == "default" {
                    target("≤ 1.05×", ratio <= 1.05)
                } else {
                    String::new()
                },
            );
        }
    }
}

/// The time of each write, in milliseconds.
fn write(operator: &Api, stored: &mut Value) -> Vec<f64> {
    let timed = |_| {
        let next = objects::next_status(stored);
        let start = Instant::now();
        let reply = operator.put(&next);
        let time = start.elapsed().as_secs_f64() * 1e3;
        *stored = reply.ok();
        time
    };
    let mut times: Vec<f64> = (0..UNTIMED_WRITES + WRITES).map(timed).collect();
    times.split_off(UNTIMED_WRITES)
}
