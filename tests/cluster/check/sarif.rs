use serde_json::{Value, json};
use weir_lab::{fixtures, sarif_faults};

use super::checked::{check, with};

#[test]
fn every_kind_of_problem_gives_sarif_that_its_schema_allows() {
    let [orders, gone] = ["orders", "gone"].map(|name| fixtures::application("team-a", name));
    let faulty = with(
        &orders,
        json!({"spec": {"serviceAccount": null, "[a](b) {0}": 1}}),
    );
    let files = [
        ("old/a.json", json!([orders, gone]).to_string()),
        ("new/my app, 100%/é.json", faulty.to_string()),
        ("new/cut.yaml", "a: [".into()),
        ("sound.json", orders.to_string()),
    ];
    let report = |args: &[&str]| check(&files, &[args, &["-o", "sarif"]].concat()).stdout;
    let full = report(&["--old", "old", "new", "/no/such file"]);
    let sarif: Value = serde_json::from_str(&full).unwrap();
    for level in ["error", "warning", "note"] {
        let results = sarif["runs"][0]["results"].as_array().unwrap();
        assert!(results.iter().any(|it| it["level"] == level), "{full}");
    }
    assert_eq!(sarif_faults(&full), "");
    assert_eq!(sarif_faults(&report(&["sound.json"])), "");

    let broken = sarif_faults(&full.replace("\"note\"", "\"notice\"").replace("%20", " "));
    assert!(
        broken.contains("'notice' is not one of") && broken.contains("uri-reference"),
        "{broken}"
    );
}
