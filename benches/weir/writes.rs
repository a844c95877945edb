//! Spec edits and correct status writes through a real API server, with weir's webhooks and without.

use serde_json::{Value, json};
use weir_lab::{Api, ControlPlane, Registration, Weir};

use crate::objects::{self, SIZES};
use crate::report::{self, interleaved, kilobytes, median, millis};
use crate::scaled;

const ROUNDS: usize = scaled(20);
const WRITES: usize = 25;
/// The API server compiles the filters, and connects, during the first writes after a change.
const UNTIMED_WRITES: usize = 5;
/// To see a difference of 1% takes thousands.
const PAIRS: usize = scaled(1_500);

pub fn edit() {
    let plane = crate::control_plane();
    let (weir, api) = (crate::weir().cluster(&plane).start(), plane.admin());
    beside_no_webhook(&plane, &weir, "A spec edit", Some(1.3), |stored| {
        let tag = &stored["metadata"]["generation"];
        let edit = json!({"spec": {"image": format!("flink:1.20.{tag}")}});
        api.manager("helm").merge_patch(stored, &edit).ok()
    });
    let edits = SIZES.len() * ROUNDS * (UNTIMED_WRITES + WRITES);
    // Each create is mutated and validated.
    let calls = weir.metric("weir_decisions_total", &[]) as usize - 2 * SIZES.len();
    assert_eq!(calls, edits, "each edit calls weir once");
}

pub fn status_write() {
    let plane = crate::control_plane();
    let weir = crate::weir().cluster(&plane).start();
    let operator = objects::operator(&plane.admin()).status();
    beside_no_webhook(&plane, &weir, "A status write", None, |stored| {
        operator.put(&objects::next_status(stored)).ok()
    });
    SIZES
        .into_iter()
        .for_each(|parts| beside_false_filters(&plane, &weir, &operator, parts));
    let calls = weir.metric("weir_decisions_total", &[]) as usize;
    assert_eq!(calls, 2 * SIZES.len(), "a correct write passed the filters");
}

fn store(plane: &ControlPlane, parts: usize) -> Value {
    let deployment = objects::deployment(&plane.namespace("team"), "orders", parts);
    objects::deploy(&plane.admin(), &deployment)
}

fn size(stored: &Value) -> String {
    kilobytes(stored.to_string().len())
}

/// A namespace that is left out would still pay for the selectors, so the baseline has no registration at all.
fn beside_no_webhook(
    plane: &ControlPlane,
    weir: &Weir,
    what: &str,
    target: Option<f64>,
    write: impl Fn(&Value) -> Value,
) {
    let variants = [weir.webhook_configurations(), Vec::new()];
    let marking = Registration::new(plane, variants[0].clone(), &[]);
    let mut stored = SIZES.map(|parts| store(plane, parts));
    marking.remove();
    let results = interleaved(ROUNDS, &variants, |configurations| {
        let registration = Registration::new(plane, configurations.clone(), &[]);
        let times = stored.each_mut().map(|stored| {
            let times = (0..UNTIMED_WRITES + WRITES).map(|_| millis(|| *stored = write(stored)));
            Vec::from_iter(times).split_off(UNTIMED_WRITES)
        });
        registration.remove();
        times
    });
    for (at, stored) in stored.iter().enumerate() {
        let medians = results.each_ref().map(|rounds| {
            median(&Vec::from_iter(
                rounds.iter().flat_map(|round| round[at].clone()),
            ))
        });
        let what = format!("{what}, {} object, beside no webhook", size(stored));
        report::ratio(&what, medians, "ms", target);
    }
}

/// Both registrations are in effect at once, each for one namespace, so that the writes can alternate.
/// Halfway they change places.
fn beside_false_filters(plane: &ControlPlane, weir: &Weir, operator: &Api, parts: usize) {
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
    let mut stored = [(); 2].map(|()| store(plane, parts));
    let mut times = [Vec::new(), Vec::new()];
    for _ in 0..2 {
        let registrations = [0, 1].map(|at| {
            let namespace = weir_lab::text(&stored[at], "/metadata/namespace");
            Registration::new(plane, variants[at].clone(), &[namespace])
        });
        let half = interleaved(UNTIMED_WRITES + PAIRS / 2, &[0, 1], |&at| {
            let next = objects::next_status(&stored[at]);
            millis(|| stored[at] = operator.put(&next).ok())
        });
        for (all, half) in times.iter_mut().zip(half) {
            all.extend_from_slice(&half[UNTIMED_WRITES..]);
        }
        registrations.into_iter().for_each(Registration::remove);
        stored.reverse();
    }
    let what = format!(
        "A status write, {} object, beside `false` filters",
        size(&stored[0])
    );
    report::ratio(&what, times.map(|it| median(&it)), "ms", Some(1.01));
}
