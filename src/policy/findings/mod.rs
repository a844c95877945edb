//! What the reconciler and `weir scan` report.

pub mod crash_loop;
pub mod pod;
pub mod stuck_delete;
