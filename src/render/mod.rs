//! Everything that people read: sentences, pages, tables and questions.

mod page;
mod prompt;
mod screen;
pub mod verdict;
pub mod words;

pub use page::Page;
pub use prompt::{Progress, confirm, say};
pub use screen::Screen;

#[derive(Clone, Copy, PartialEq, Eq, clap::ValueEnum)]
pub enum Output {
    Text,
    Json,
}
