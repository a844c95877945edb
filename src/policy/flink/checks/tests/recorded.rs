//! The verdicts of the real operator 1.15 on generated writes. The field `weir` is partly model-labelled.

use super::*;

#[test]
fn weir_agrees_with_the_operator_and_without_proof_refuses_no_more() {
    let recorded = include_bytes!(concat!(
        env!("CARGO_MANIFEST_DIR"),
        "/tests/fixtures/flink/writes.jsonl.gz"
    ));
    let recorded = std::io::read_to_string(flate2::read::GzDecoder::new(&recorded[..])).unwrap();
    assert_eq!(recorded.lines().count(), 462);
    let mut wrong = Vec::new();
    for line in recorded.lines() {
        let case: Value = serde_json::from_str(line).unwrap();
        let under = |operator| {
            decide(
                &operator,
                &case["old"],
                &case["new"],
                &[case["other"].clone()],
            )
        };
        let (known, unknown) = (under(operator("1.15.0", "")), under(Operator::default()));
        let is_right = match case["weir"].as_str().unwrap() {
            "refuse" => known.refuses() && unknown.verdict != Verdict::Allowed,
            "warn" => known.verdict == Verdict::Warned,
            "admit" => !known.refuses(),
            other => other == "either",
        };
        if !is_right || (unknown.refuses() && !known.refuses()) {
            wrong.push(format!(
                "{} ({}): {}",
                case["id"],
                case["weir"],
                known.message()
            ));
        }
    }
    assert!(wrong.is_empty(), "{wrong:#?}");
}
