//! Indented paragraphs that fit the screen.

use textwrap::{Options, WordSeparator, WordSplitter};

use super::screen::Screen;
use crate::policy::core::diagnostic::Diagnostic;
use crate::policy::core::text::printable;

pub struct Page {
    text: String,
    width: Option<usize>,
}

impl Page {
    pub fn new(screen: Screen) -> Self {
        Self {
            text: String::new(),
            width: screen.width,
        }
    }

    pub fn write(&mut self, indent: usize, paragraph: &str) {
        self.wrap(indent, paragraph, self.width);
    }

    /// A line after an empty one, unless it is the first.
    pub fn section(&mut self, heading: &str) {
        if !self.text.is_empty() {
            self.text.push('\n');
        }
        self.write(0, heading);
    }

    pub fn finding(&mut self, indent: usize, finding: &Diagnostic) {
        let problem = super::words::problem(finding);
        self.write(indent, &format!("{:?}: {problem}.", finding.severity));
        let mut label = "Remedy: ";
        for fix in &finding.fixes {
            let start = format!("{}{}", std::mem::take(&mut label), fix.text);
            match &fix.command {
                None => self.write(indent, &format!("{start}.")),
                // A command has a line of its own, which is never broken.
                Some(command) if fix.text.is_empty() => {
                    self.wrap(indent, &format!("{start}{command}"), None)
                }
                Some(command) => {
                    self.write(indent, &format!("{start}:"));
                    self.wrap(indent + 2, &command.to_string(), None);
                }
            }
        }
    }

    pub fn into_text(self) -> String {
        self.text
    }

    fn wrap(&mut self, indent: usize, paragraph: &str, width: Option<usize>) {
        let options = Options::new(width.unwrap_or(usize::MAX).saturating_sub(indent))
            .break_words(false)
            .word_separator(WordSeparator::AsciiSpace)
            .word_splitter(WordSplitter::NoHyphenation);
        for line in textwrap::wrap(&printable(paragraph), options) {
            self.text += &format!("{:indent$}{line}\n", "");
        }
    }
}
