//! What commands need of a terminal: its width and colours, questions, and progress.

mod prompt;
mod screen;

pub use prompt::{Progress, confirm, say};
pub use screen::{Columns, Screen, wrap};
