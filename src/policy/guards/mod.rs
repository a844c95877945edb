//! The rules and findings that hold for any operator.

pub mod conflict_storm;
pub mod findings;
pub mod invalid_spec;
pub mod not_running;
pub mod stale_status;
pub mod stale_version;

use super::core::{
    annotations, cel::Field, decision::*, difference::Differences, guarded::Guarded, invariant::*,
};
use super::core::{
    leader::{self, LeaderStatus},
    managers::Manager,
    review::Review,
    rule::*,
    webhook::{Phase, Subject, Webhook},
};
use findings::prelude::*;
