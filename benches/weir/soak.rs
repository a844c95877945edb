//! A million reviews, each of an object that weir has never seen.

use std::ops::Range;

use memchr::memmem::find_iter;
use serde_json::Value;
use weir_lab::text;

use crate::caller::Server;
use crate::load::CONNECTIONS;
use crate::memory_use::MemoryUse;
use crate::report::{self, target};
use crate::reviews::{CAPTURED, NAME, Review};

const STEPS: usize = 10;
const REVIEWS_PER_STEP: usize = 100_000;
const DIGITS: usize = 7;
/// One byte kept for each review would be about this much.
const MAX_GROWTH_MIB: f64 = 1.0;

/// A request, and the ends of the names and uids in it.
#[derive(Clone)]
struct Template {
    request: Vec<u8>,
    ends: Vec<usize>,
}

pub fn run() {
    let reviews = &CAPTURED[0];
    let mix = [&reviews.status_write, &reviews.stale_write, &reviews.edit].map(Template::new);
    let weir = crate::weir()
        .args(&["--audit-max-size", "32Mi", "--audit-keep", "2"])
        .start();
    let server = Server::of(&weir);
    let resident: Vec<f64> = (0..STEPS)
        .map(|step| {
            send(
                &server,
                &mix,
                step * REVIEWS_PER_STEP..(step + 1) * REVIEWS_PER_STEP,
            );
            MemoryUse::of(weir.process().pid()).now_mib
        })
        .collect();
    let decisions = |labels| weir.metric("weir_decisions_total", labels) as usize;
    assert_eq!(decisions(&[]), STEPS * REVIEWS_PER_STEP);
    assert_eq!(
        decisions(&[r#"verdict="refused""#]),
        STEPS * REVIEWS_PER_STEP / mix.len()
    );

    report::table(
        "Resident memory over a million reviews",
        "After each 100,000, MiB | Growth after the first, MiB | Audit records dropped | Target",
    );
    let (growth, dropped) = (
        resident[STEPS - 1] - resident[0],
        weir.metric("weir_audit_records_dropped_total", &[]),
    );
    println!(
        "| {} | {growth:.1} | {dropped} | {} |",
        resident
            .iter()
            .map(|mib| format!("{mib:.1}"))
            .collect::<Vec<_>>()
            .join(", "),
        target(
            &format!("≤ {MAX_GROWTH_MIB} MiB, none dropped"),
            growth <= MAX_GROWTH_MIB && dropped == 0.0
        ),
    );
}

fn send(server: &Server, mix: &[Template], numbers: Range<usize>) {
    std::thread::scope(|scope| {
        for connection in 0..CONNECTIONS {
            let (mut mix, numbers) = (mix.to_vec(), numbers.clone());
            scope.spawn(move || {
                let (mut caller, kinds) = (server.connect().expect("connect"), mix.len());
                for number in numbers.skip(connection).step_by(CONNECTIONS) {
                    let response = caller.ask(mix[number % kinds].numbered(number));
                    assert_eq!(response.expect("an answer").code, 200);
                }
            });
        }
    });
}

impl Template {
    fn new(review: &Review) -> Self {
        let parsed: Value = serde_json::from_slice(&review.body).expect("a review");
        let names = [
            NAME,
            text(&parsed, "/request/uid"),
            text(&parsed, "/request/oldObject/metadata/uid"),
        ];
        let request = review.request();
        let ends = names
            .iter()
            .flat_map(|name| find_iter(&request, name).map(|start| start + name.len()))
            .collect();
        Self { request, ends }
    }

    fn numbered(&mut self, number: usize) -> &[u8] {
        let digits = format!("{number:0DIGITS$}");
        for &end in &self.ends {
            self.request[end - DIGITS..end].copy_from_slice(digits.as_bytes());
        }
        &self.request
    }
}
