//! The server's verdict on files, with no cluster but the one that the files describe.

mod admission;
mod cluster;
mod document;
mod fields;
mod files;
mod kinds;
pub mod output;
mod pairing;
mod report;
mod run;
#[cfg(test)]
mod tests;
mod writes;

use std::collections::HashMap;

use itertools::Itertools;
use serde_json::{Value, json};

use crate::policy::core::{
    Diagnostic, Json, Node, Severity,
    text::{counted, first_few, printable},
};
use crate::policy::engine::config::Config;
use crate::policy::flink;
use document::Document;
use kinds::Kinds;
use pairing::{Change, Object};
use report::{Outcome, Problem, Report};

pub use run::Check;

const STANDARD_INPUT: &str = "standard input";

/// weir's annotations need nobody's attention.
fn is_annotation(patch_path: &str) -> bool {
    patch_path.starts_with("/metadata/annotations")
}
