//! Spec edits and correct status writes through a real API server, with weir's webhooks and without.

use serde_json::{Value, json};
use weir_lab::{Api, ControlPlane, Registration, Weir, fixtures};

use crate::objects::{self, SIZES};
use crate::report::{self, interleaved, kilobytes, median, millis};
use crate::scaled;

const ROUNDS: usize = scaled(12);
const WRITES: usize = 25;
/// The API server compiles the filters, and connects, during the first writes after a change.
const UNTIMED_WRITES: usize = 5;
/// To see a difference of 1% takes thousands.
const PAIRS: usize = scaled(1_500);

pub fn edit() {
    let plane = crate::control_plane();
    let (job_managers, api) = (objects::job_managers(), plane.admin());
    let weir = crate::weir()
        .cluster(&plane)
        .jobmanager_url(&job_managers.url())
        .start();
    // Unlike an upgrade by savepoint, this one makes weir ask the JobManager whether the job has state.
    let mut stateless = fixtures::application(&plane.namespace("team"), "orders");
    stateless["spec"]["image"] = objects::image(0).into();
    let [small, large] = SIZES.map(|parts| ("A spec edit", deployment(&plane, parts)));
    let jobs = [
        small,
        large,
        ("A spec edit that asks the JobManager", stateless),
    ];
    beside_no_webhook(&plane, &weir, jobs, Some(1.3), |stored| {
        let tag = &stored["metadata"]["generation"];
        let edit = json!({"spec": {"image": objects::image(tag)}});
        api.manager("helm").merge_patch(stored, &edit).ok()
    });
    let mutated = weir.metric("weir_decisions_total", &["adaptive-scheduler"]);
    assert_eq!(mutated, 3.0, "only the creates call the mutating webhook");
}

pub fn status_write() {
    let plane = crate::control_plane();
    let weir = crate::weir().cluster(&plane).start();
    let operator = objects::operator(&plane.admin()).status();
    let jobs = SIZES.map(|parts| ("A status write", deployment(&plane, parts)));
    beside_no_webhook(&plane, &weir, jobs, None, |stored| {
        operator.put(&objects::next_status(stored)).ok()
    });
    SIZES
        .into_iter()
        .for_each(|parts| beside_false_filters(&plane, &weir, &operator, parts));
    let calls = weir.metric("weir_decisions_total", &["rule=\"stale-"]);
    assert_eq!(calls, 0.0, "a correct write passed the filters");
}

fn deployment(plane: &ControlPlane, parts: usize) -> Value {
    objects::deployment(&plane.namespace("team"), "orders", parts)
}

fn size(stored: &Value) -> String {
    kilobytes(stored.to_string().len())
}

/// A namespace that is left out would still pay for the selectors, so the baseline has no registration at all.
fn beside_no_webhook<const N: usize>(
    plane: &ControlPlane,
    weir: &Weir,
    jobs: [(&str, Value); N],
    target: Option<f64>,
    write: impl Fn(&Value) -> Value,
) {
    let variants = [weir.webhook_configurations(), Vec::new()];
    let marking = Registration::new(plane, variants[0].clone(), &[]);
    let mut stored = jobs
        .each_ref()
        .map(|(_, job)| objects::deploy(&plane.admin(), job));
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
        let what = format!("{}, {} object, beside no webhook", jobs[at].0, size(stored));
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
    let mut stored = [(); 2].map(|()| objects::deploy(&plane.admin(), &deployment(plane, parts)));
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
