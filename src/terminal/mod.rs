//! What commands need of a terminal: its width and colours, questions, and progress.

mod page;
mod prompt;
mod screen;

pub use page::Page;
pub use prompt::{Progress, confirm, say};
pub use screen::{Columns, Screen, wrap};
