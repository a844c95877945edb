//! The reconciler, against a real API server and real JobManagers.

mod crash_loops;
mod faults;
mod harm;
mod leadership;
mod not_running;
mod scene;
mod schedulers;
mod stuck_deletes;
mod tls;
mod watches;
mod writes;

use crate::pods;
