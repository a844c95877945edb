//! Session clusters, whose deletes wait for their jobs.

pub mod blocked_delete;
pub mod deletion;
pub mod running;
pub mod terminating_cluster;
