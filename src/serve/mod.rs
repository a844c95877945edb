//! What runs in the cluster: the webhook, and the reconciler beside it.

pub mod reconciler;
pub mod webhook;
