//! The reconciler.

mod settings;

pub use settings::Settings;
