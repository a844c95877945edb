//! Manifests as other people wrote them.

use std::path::Path;

use crate::check::Check;
use crate::policy::engine::config::Config;

#[test]
#[ignore = "needs ../shared"]
fn of_the_real_flink_manifests_only_the_faulty_get_a_word() {
    let data = Path::new(env!("CARGO_MANIFEST_DIR")).join("../shared/data");
    let config = "modes: {default: off, invalid-spec: enforce}";
    let mut said = String::new();
    for folder in [
        "flink-operator/examples",
        "flink-operator/after-1.15",
        "manifests",
    ] {
        let check = Check {
            new: vec![data.join(folder)],
            ..Check::default()
        };
        let report = check.run(Config::parse(config).unwrap()).unwrap();
        assert!(!report.outcomes.is_empty(), "{folder}");
        for it in &report.unreadable {
            let file = Path::new(&it.file).strip_prefix(&data).unwrap().display();
            said += &format!("{file}:{} unreadable\n", it.line.unwrap());
        }
        for outcome in report
            .outcomes
            .iter()
            .filter(|it| it.kind.starts_with("Flink"))
        {
            let file = Path::new(&outcome.file)
                .strip_prefix(&data)
                .unwrap()
                .display();
            for it in outcome.problems.iter().filter(|it| it.id.is_some()) {
                said += &format!(
                    "{file}:{} {} {}\n",
                    it.line.unwrap(),
                    it.severity,
                    it.id.unwrap()
                );
            }
        }
    }
    insta::assert_snapshot!(said);
}

#[test]
#[ignore = "needs ../shared"]
fn with_its_crds_exactly_the_spark_manifests_that_kubeflow_refused_are_refused() {
    let data = Path::new(env!("CARGO_MANIFEST_DIR")).join("../shared/data");
    let folder = data.join("spark-manifests");
    let sources = std::fs::read_to_string(folder.join("SOURCES.tsv")).unwrap();
    assert!(sources.contains("\trefused"));
    let check = Check {
        new: vec![folder, data.join("kubeflow-spark-operator/crds")],
        ..Check::default()
    };
    let outcomes = check.run(Config::default()).unwrap().outcomes;
    for row in sources.lines().skip(1) {
        let (file, rest) = row.split_once('\t').unwrap();
        let outcome = outcomes
            .iter()
            .find(|it| Path::new(&it.file).ends_with(file))
            .unwrap();
        assert_eq!(
            outcome.verdict.name() == "refused",
            rest.contains("\trefused"),
            "{file}: {}",
            outcome.message
        );
    }
}
