//! The rules and findings that hold for any operator.

pub mod conflict_storm;
pub mod findings;
pub mod invalid_spec;
pub mod not_running;
pub mod stale_status;
pub mod stale_version;

use super::core::{
    Decision, Differences, FailsClosed, Guarded, Manager, Refusal, Request, Review, Rule, Ruling,
    SparedBy, StatusCode, Verdict, Webhook, allow, annotations,
    cel::Field,
    decide,
    invariant::*,
    leader::{self, LeaderStatus},
    webhook::Subject,
};
use findings::prelude::*;
