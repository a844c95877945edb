//! `weir check` on many edits, beside a plain parse of the same two files.

use std::fs;
use std::path::{Path, PathBuf};

use serde_json::Value;
use weir_lab::{command, scratch_dir};

use crate::objects;
use crate::report::{self, interleaved, median, millis, target};

const COUNTS: [usize; 2] = [2_000, 20_000];
const ROUNDS: usize = 3;

pub fn run() {
    let folder = scratch_dir("check");
    let files = ["old.yaml", "new.yaml"].map(|name| folder.path().join(name));
    report::table(
        "`weir check`",
        "Names | Pairs | Check, ms | Parse, ms | Ratio | Target | Growth | Target",
    );
    for (names, shares_name) in [("all different", false), ("all the same", true)] {
        let mut previous = None;
        for count in COUNTS {
            for (file, image) in files.iter().zip(["flink:1.20.4", "flink:1.20.5"]) {
                write_manifests(file, count, shares_name, image);
            }
            let works = [check as fn(&[PathBuf; 2], usize), parse];
            let [check, parse] = interleaved(ROUNDS, &works, |work| millis(|| work(&files, count)))
                .map(|times| median(&times));
            println!(
                "| {names} | {count} | {check:.0} | {parse:.0} | {:.2}× | {} | {} |",
                check / parse,
                target("≤ 3×", check <= 3.0 * parse),
                report::growth(check, previous, COUNTS[1] / COUNTS[0]),
            );
            previous = Some(check);
        }
    }
}

fn write_manifests(file: &Path, count: usize, shares_name: bool, image: &str) {
    let document = |number: usize| {
        let name = format!("orders-{}", if shares_name { 0 } else { number });
        let mut deployment = objects::deployment(&format!("team-{number}"), &name, 2);
        deployment["spec"]["image"] = image.into();
        format!(
            "---\n{}",
            serde_saphyr::to_string(&deployment).expect("YAML")
        )
    };
    fs::write(file, String::from_iter((0..count).map(document))).expect("write the manifests");
}

fn check([old, new]: &[PathBuf; 2], count: usize) {
    let mut check = command(crate::WEIR);
    check
        .args(["check", "--old"])
        .arg(old)
        .arg("--new")
        .arg(new);
    let output = check.output().expect("run weir");
    let restarts = memchr::memmem::find_iter(&output.stdout, "restarts with empty state: image");
    assert_eq!((output.status.code(), restarts.count()), (Some(0), count));
}

/// Into JSON values, with the library that weir's YAML goes through.
fn parse(files: &[PathBuf; 2], count: usize) {
    for file in files {
        let text = fs::read_to_string(file).expect("read the manifests");
        let options = serde_saphyr::options! { budget: None };
        let documents = serde_saphyr::from_multiple_with_options::<Value>(&text, options);
        assert_eq!(documents.expect("YAML").len(), count);
    }
}
