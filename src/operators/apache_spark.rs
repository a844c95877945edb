//! A Spark operator.

use super::StatusGuard;

pub const GUARDS: &[StatusGuard] = &[];
