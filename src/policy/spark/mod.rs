//! The two Spark operators.

pub mod apache;
mod checks;
mod draft;
pub mod findings;
mod known;
pub mod kubeflow;
#[cfg(test)]
mod tests;

use super::{
    core::{
        Effect, PodLabels, Prediction, Request, Review, Webhook,
        cel::{self, Field},
        invariant::*,
        webhook::SPEC_IS_WRITTEN,
    },
    guards::{
        findings::prelude::*,
        invalid_spec,
        stale_status::{blanks, blanks_filter, never},
    },
};
use draft::*;
use known::*;
