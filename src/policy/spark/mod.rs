//! The two Spark operators.

pub mod apache;
mod checks;
mod draft;
pub mod findings;
mod known;
pub mod kubeflow;
#[cfg(test)]
mod tests;

use super::core::effect::{Effect, Prediction};
use super::core::{
    kind::PodLabels,
    review::Review,
    rule::Request,
    webhook::{SPEC_IS_WRITTEN, Webhook},
};
use super::guards::findings::prelude::*;
use draft::*;
use known::*;
