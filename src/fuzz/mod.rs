//! What must hold for any input. The fuzz targets and the property tests both call these.

mod specs;

use serde_json::Value;

use crate::policy::core::{Differences, Facts, Json, Node, Phase, Review, text};
use crate::policy::engine::{
    config::Config,
    judge::{Case, Judgement, NO_CLUSTER},
};
use crate::policy::flink::model::entrypoint_args::{self, Property};
use crate::render::verdict;

pub use specs::{free_text, operator_defaults, option_values, spec_values};

/// Whatever serde_json reads is read, and judged, and a patch applies.
pub fn review(bytes: &[u8]) {
    let parsed = Json::parse(bytes);
    let Ok(value) = serde_json::from_slice::<Value>(bytes) else {
        return;
    };
    parsed.expect("serde_json reads it");
    // Of two equal keys the two parsers take different ones. No API server sends those.
    let document = Json::of(&value);
    for phase in [Phase::Mutating, Phase::Validating] {
        let judgement = judge(phase, document.node(), &Config::default());
        let patch = Vec::from_iter(judgement.iter().flat_map(Judgement::patch).cloned());
        json_patch::patch(&mut value["request"]["object"].clone(), &patch)
            .expect("the patch applies");
    }
}

/// Also holds what the writer is told to text that cannot act on a terminal.
fn judge(phase: Phase, review: Node, config: &Config) -> Option<Judgement> {
    let review = Review::of(review).ok()?;
    let give_up = |need, facts: &mut Facts| facts.give_up_on(need, NO_CLUSTER);
    let judgement = Case::open(phase, &review, config).decide_with(Facts::default(), give_up);
    let (message, warnings) = (
        verdict::whole_message(&judgement),
        verdict::warnings(&judgement),
    );
    let mut lines = message
        .split('\n')
        .chain(warnings.iter().map(String::as_str));
    assert!(lines.all(|line| text::printable(line) == line));
    Some(judgement)
}

/// For `{"stored": ..., "sent": ...}`: as many differences each way, none between equals, all short and printable.
pub fn difference(bytes: &[u8]) {
    let Ok(document) = Json::parse(bytes) else {
        return;
    };
    let (stored, sent) = (document.at("stored"), document.at("sent"));
    let differences = Differences::between(stored, sent);
    assert_eq!(differences.count, Differences::between(sent, stored).count);
    assert!(differences.count == 0 || stored != sent);
    assert!(
        differences
            .listed()
            .iter()
            .all(|line| line.len() < 500 && text::printable(line) == *line)
    );
}

/// Whatever other options come first, a last plain `-D` is never read as some other value.
pub fn entrypoint_args(bytes: &[u8]) {
    let arguments = String::from_utf8_lossy(bytes);
    let scheduler = |arguments: &str| entrypoint_args::property(arguments, "jobmanager.scheduler");
    if let Property::Set(value) = scheduler(&arguments) {
        assert!(!value.contains('$'));
    }
    if let Property::Set(value) =
        scheduler(&format!("{arguments} -Dx=1 -Djobmanager.scheduler=last"))
    {
        assert_eq!(value, "last");
    }
}

/// Whatever can be read of a stored audit history is written back within its limit, and then reads the same.
#[cfg(fuzzing)]
pub fn history(bytes: &[u8]) {
    crate::audit::check_history(bytes);
}

/// Every view of any log is text that cannot act on a terminal.
#[cfg(fuzzing)]
pub fn audit(bytes: &[u8]) {
    let shown =
        String::from_utf8(crate::audit::read_and_show(bytes)).expect("the views print UTF-8");
    assert!(shown.split('\n').all(|line| text::printable(line) == line));
}

#[cfg(test)]
mod tests;
