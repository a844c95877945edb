//! `weir check` on objects together with the Flink operator's CRDs, beside the two apart.

use std::fs;
use std::path::Path;

use weir_lab::{command, run as run_to_end, scratch_dir};

use crate::report::{self, interleaved, median, millis};
use crate::{objects, scaled};

const CRDS: &str = "WEIR_BENCH_CRDS";
const OBJECTS: usize = scaled(1_000);
const ROUNDS: usize = 7;

pub fn run() {
    let what = format!("`weir check`, {OBJECTS} objects with the CRDs, beside the two apart");
    let Some(crds) = std::env::var_os(CRDS) else {
        return report::not_measured(&what, &format!("`{CRDS}` names no folder of CRDs"));
    };
    let folder = scratch_dir("check");
    let manifests = folder.path().join("jobs.yaml");
    let document = |number| {
        let deployment = objects::deployment("team", &format!("orders-{number}"), 2);
        let yaml = serde_saphyr::to_string(&deployment).expect("YAML");
        format!("---\n{yaml}")
    };
    fs::write(&manifests, String::from_iter((0..OBJECTS).map(document))).expect("write them");

    let (manifests, crds) = (manifests.as_path(), Path::new(&crds));
    let inputs = [vec![manifests, crds], vec![manifests], vec![crds]];
    let times = interleaved(ROUNDS, &inputs, |files| {
        millis(|| {
            let output = run_to_end(command(crate::WEIR).arg("check").args(files));
            // With the CRDs alone it has nothing to judge.
            assert!(output.code == 0 || *files == [crds], "{output}");
        })
    });
    let [together, objects, crds] = times.map(|it| median(&it));
    report::ratio(&what, [together, objects + crds], "ms", Some(1.5));
}
