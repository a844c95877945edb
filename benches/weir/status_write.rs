//! A correct status write through a real API server: what weir's registration adds, and how much of that is its filters.

use serde_json::Value;
use weir_lab::{Api, ControlPlane, Registration, Weir};

use crate::objects;
use crate::report::{self, interleaved, kilobytes, median, millis, percentile, target};
use crate::reviews::{CAPTURED, Reviews};

const ROUNDS: usize = 30;
const WRITES: usize = 50;
/// The API server compiles the filters, and connects, during the first writes after a change.
const UNTIMED_WRITES: usize = 5;
/// To see a difference of 1% takes thousands.
const PAIRS: usize = 3_000;

pub fn run() {
    let plane = crate::control_plane();
    let weir = crate::weir().cluster(&plane).start();
    beside_no_webhook(&plane, &weir);
    beside_false_filters(&plane, &weir);
    let decisions = weir.metric("weir_decisions_total", &[]);
    assert_eq!(decisions, 0.0, "a correct write passed the filters");
}

fn store(plane: &ControlPlane, namespace: &str, reviews: &Reviews) -> Value {
    objects::deploy(
        &plane.admin(),
        &objects::deployment(namespace, "orders", reviews.parts),
    )
}

fn beside_no_webhook(plane: &ControlPlane, weir: &Weir) {
    let sizes = [&CAPTURED[0], &CAPTURED[1]];
    let unfiltered = crate::weir()
        .cluster(plane)
        .config("registration: {filters: false}")
        .start();
    let mut stored = sizes.map(|reviews| store(plane, &plane.namespace("team"), reviews));
    let operator = objects::operator(&plane.admin()).status();

    // A namespace that is left out would still pay for the selectors, so the baseline has no registration at all.
    let variants = [
        Vec::new(),
        weir.webhook_configurations(),
        unfiltered.webhook_configurations(),
    ];
    let results = interleaved(ROUNDS, &variants, |configurations| {
        let registration = Registration::new(plane, configurations.clone(), &[]);
        let times = stored.each_mut().map(|stored| {
            let times = (0..UNTIMED_WRITES + WRITES)
                .map(|_| write(&operator, stored, objects::next_status));
            Vec::from_iter(times).split_off(UNTIMED_WRITES)
        });
        registration.remove();
        times
    });
    let writes = ROUNDS * sizes.len() * (UNTIMED_WRITES + WRITES);
    assert!(
        unfiltered.metric("weir_decisions_total", &[r#"verdict="allowed""#]) >= 2.0 * writes as f64
    );

    report::table(
        "A correct status write through the API server",
        "Registration | Size of a review | Median, ms | p99, ms | Ratio of medians",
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
                "| {name} | {} | {:.2} | {:.2} | {ratio:.3}× |",
                kilobytes(reviews.status_write.body.len()),
                median(own),
                percentile(own, 99),
            );
        }
    }
}

/// Both registrations are in effect at once, each for one namespace, so that the writes can alternate.
/// Halfway they change places.
fn beside_false_filters(plane: &ControlPlane, weir: &Weir) {
    let mut variants = [(); 2].map(|()| weir.webhook_configurations());
    let webhooks = variants[1]
        .iter_mut()
        .filter_map(|it| it["webhooks"].as_array_mut());
    for filter in webhooks
        .flatten()
        .filter_map(|it| it.pointer_mut("/matchConditions/0/expression"))
    {
        *filter = "false".into();
    }
    let namespaces = ["one", "two"].map(|label| plane.namespace(label));
    let mut places =
        namespaces.map(|namespace| (store(plane, &namespace, &CAPTURED[0]), namespace));
    let operator = objects::operator(&plane.admin()).status();
    report::table(
        "The same, beside filters that are just `false`",
        "The write changes | weir's filters, ms | `false`, ms | Median ratio of a pair | Target",
    );
    for (name, next) in [
        (
            "the JobManager's state",
            objects::next_status as fn(&Value) -> Value,
        ),
        ("`reconciliationStatus`", objects::next_reconciliation),
    ] {
        let mut times = [Vec::new(), Vec::new()];
        for _ in 0..2 {
            let registrations =
                [0, 1].map(|at| Registration::new(plane, variants[at].clone(), &[&places[at].1]));
            let half = interleaved(UNTIMED_WRITES + PAIRS / 2, &[0, 1], |&at| {
                write(&operator, &mut places[at].0, next)
            });
            for (all, half) in times.iter_mut().zip(half) {
                all.extend_from_slice(&half[UNTIMED_WRITES..]);
            }
            registrations.into_iter().for_each(Registration::remove);
            places.reverse();
        }
        let ratios = times[0]
            .iter()
            .zip(&times[1])
            .map(|(own, other)| own / other);
        let ratio = median(&Vec::from_iter(ratios));
        println!(
            "| {name} | {:.3} | {:.3} | {ratio:.4}× | {} |",
            median(&times[0]),
            median(&times[1]),
            target("≤ 1.01×", ratio <= 1.01),
        );
    }
}

/// Its time, in milliseconds.
fn write(operator: &Api, stored: &mut Value, next: fn(&Value) -> Value) -> f64 {
    let (next, mut reply) = (next(stored), None);
    let time = millis(|| reply = Some(operator.put(&next)));
    *stored = reply.expect("a reply").ok();
    time
}
