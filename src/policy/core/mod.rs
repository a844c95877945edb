//! What every rule is made of. It names no operator.

pub mod annotations;
pub mod app;
pub mod cel;
pub mod decision;
pub mod deploy_tools;
pub mod diagnostic;
pub mod difference;
pub mod facts;
pub mod free_text;
pub mod invariant;
pub mod json;
pub mod kind;
pub mod last_writers;
pub mod leader;
pub mod restore_point;
pub mod review;
pub mod rule;
pub mod rule_id;
pub mod secrets;
pub mod text;
pub mod values;
pub mod webhook;
