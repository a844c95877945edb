//! What must hold for any input. The fuzz targets and the property tests both call these.

mod specs;

use serde_json::Value;

use crate::policy::core::decision::Decision;
use crate::policy::core::difference::Differences;
use crate::policy::core::facts::Facts;
use crate::policy::core::json::{Document, Node};
use crate::policy::core::review::Review;
use crate::policy::core::text;
use crate::policy::core::webhook::Phase;
use crate::policy::engine::config::Config;
use crate::policy::engine::judge::{Case, NO_CLUSTER};
use crate::policy::flink::model::entrypoint_args::{self, Property};
pub use specs::{free_text, operator_defaults, option_values, spec_values};

/// The scan accepts what serde_json accepts and reads the same values, the rules give the same verdict on
/// both readings, and a patch applies.
pub fn review(bytes: &[u8]) {
    match (
        Document::parse(bytes),
        serde_json::from_slice::<Value>(bytes),
    ) {
        (Ok(document), Ok(value)) => {
            assert_reads_as(document.root(), &value);
            let plain = value.to_string();
            let plain = Document::parse_str(&plain).expect("serde_json writes JSON");
            let config = Config::default();
            for phase in [Phase::Mutating, Phase::Validating] {
                let decisions = decide(phase, &document, &config);
                let outcome =
                    |decision: &Decision| (decision.rule, decision.verdict, decision.patch.len());
                assert_eq!(
                    Vec::from_iter(decisions.iter().map(outcome)),
                    Vec::from_iter(decide(phase, &plain, &config).iter().map(outcome))
                );
                for decision in decisions {
                    assert!(
                        decision
                            .warnings()
                            .iter()
                            .all(|line| line.len() <= 120 && text::printable(line) == *line)
                    );
                    json_patch::patch(&mut value["request"]["object"].clone(), &decision.patch)
                        .expect("the patch applies");
                }
            }
        }
        (Err(_), Err(_)) => drop(Document::salvage(bytes, "request.uid")),
        (scanned, parsed) => panic!(
            "the scan says {:?} and serde_json {:?}",
            scanned.err(),
            parsed.err()
        ),
    }
}

fn decide(phase: Phase, document: &Document<'_>, config: &Config) -> Vec<Decision> {
    let Ok(review) = Review::read(document) else {
        return Vec::new();
    };
    let give_up = |need, facts: &mut Facts| facts.give_up_on(need, NO_CLUSTER);
    Case::open(phase, &review, config)
        .decide_with(Facts::default(), give_up)
        .into_decisions()
}

fn assert_reads_as(node: Node<'_>, value: &Value) {
    assert_eq!(&node.to_value(), value);
    assert_eq!(node.as_str().as_deref(), value.as_str());
    assert_eq!(
        (node.as_i64(), node.as_f64()),
        (value.as_i64(), value.as_f64())
    );
    assert_eq!(
        (node.is_set(), node.is_true()),
        (!value.is_null(), *value == true)
    );
    let (members, items) = (node.members(), node.items());
    assert_eq!(
        members.len(),
        value.as_object().map_or(0, serde_json::Map::len)
    );
    for (key, member) in value.as_object().into_iter().flatten() {
        assert_reads_as(node.get(key), member);
        assert_eq!(members[key.as_str()].raw(), node.get(key).raw());
    }
    assert_eq!(items.len(), value.as_array().map_or(0, Vec::len));
    for (item, value) in items.iter().zip(value.as_array().into_iter().flatten()) {
        assert_reads_as(item.root(), value);
    }
}

/// For `{"stored": ..., "sent": ...}`: as many differences each way, none between equals, all short and printable.
pub fn difference(bytes: &[u8]) {
    let Ok(document) = Document::parse(bytes) else {
        return;
    };
    let (stored, sent) = (document.root().get("stored"), document.root().get("sent"));
    let differences = Differences::between(stored, sent);
    assert_eq!(differences.count, Differences::between(sent, stored).count);
    assert!(differences.count == 0 || !stored.same_as(sent));
    assert!(
        differences
            .lines()
            .lines()
            .all(|line| line.len() < 500 && text::printable(line) == line)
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
mod tests {
    #[test]
    fn awkward_json_is_read_as_serde_json_reads_it() {
        let nested = |depth: usize| format!("{}{}", "[".repeat(depth), "]".repeat(depth));
        let mut texts = vec![nested(127), nested(128), "1".repeat(400)];
        texts.extend(
            [
                r#"{"a":1,"a":{"b":2},"\u0061":null}"#,
                r#""\ud83d\ude00""#,
                r#""\ud83d""#,
                r#""\ude00""#,
                r#""\u12g4""#,
                r#""\x""#,
                "-0",
                "01",
                "1.",
                "-",
                "1e999",
                "1e-999",
                "9223372036854775808",
                "-9223372036854775808",
                "1E+2",
                "tru",
                "nulls",
                "{\"a\" 1}",
                "{\"a\":1,}",
                "[1,]",
                "[1 2]",
                "{,}",
                " { } ",
                "\"\t\"",
                "\u{feff}{}",
                "{\"a\":",
                "{\"a\":\"b",
                "\0",
            ]
            .map(String::from),
        );
        // Every way that escapes can fall across the edge of a block.
        for lead in 0..70 {
            for tail in [r#"\"""#, r#"\\""#, r#"\\\"""#, r#"\"\"\\""#, r#"\""#, r"\"] {
                texts.push(format!(
                    "{{\"{}{tail}:\"{}{tail}}}",
                    "k".repeat(lead),
                    "v".repeat(lead)
                ));
            }
        }
        for text in texts {
            super::review(text.as_bytes());
        }
    }
}
