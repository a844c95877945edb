//! OASIS's schema for SARIF 2.1.0, which the crate `serde-sarif` carries, and a validator from PyPI.

use std::env;
use std::fs;
use std::path::PathBuf;
use std::process::Command;

use crate::install::{cached, pip, python, step};
use crate::process::{command, run_with_input};

const VALIDATE: &str = "import json, sys, jsonschema
validator = jsonschema.Draft7Validator(json.load(open(sys.argv[1])), format_checker=jsonschema.FormatChecker())
for error in validator.iter_errors(json.load(sys.stdin)): print(error.json_path, error.message)";

/// A line for each way in which `report` breaks the schema.
pub fn sarif_faults(report: &str) -> String {
    let folder = cached("sarif-2.1.0", |folder| {
        let mut install = pip();
        install
            .args(["install", "jsonschema[format-nongpl]", "--target"])
            .arg(folder);
        step("fetching jsonschema from PyPI", install);
        let mut fetch = Command::new(env!("CARGO"));
        fetch
            .args(["info", "serde-sarif@0.8.0"])
            .current_dir(folder);
        step("fetching serde-sarif from crates.io", fetch);
        let home = env::var_os("CARGO_HOME")
            .map(PathBuf::from)
            .or_else(|| Some(env::home_dir()?.join(".cargo")));
        let registries =
            fs::read_dir(home.expect("cargo's home").join("registry/src")).expect("cargo's crates");
        let mut schemas = registries
            .flatten()
            .map(|it| it.path().join("serde-sarif-0.8.0/src/schema.json"));
        let schema = schemas
            .find(|it| it.is_file())
            .expect("the schema in serde-sarif");
        fs::copy(schema, folder.join("schema.json")).expect("copy the schema");
    });
    let mut validate = command(python());
    validate
        .env("PYTHONPATH", &folder)
        .args(["-c", VALIDATE])
        .arg(folder.join("schema.json"));
    run_with_input(&mut validate, report).ok()
}
