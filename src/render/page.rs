//! Indented paragraphs that fit the screen.

use textwrap::{Options, WordSeparator, WordSplitter};

use super::screen::Screen;
use crate::policy::core::diagnostic::{Diagnostic, Fix};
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
            let text = format!("{}{}", std::mem::take(&mut label), fix.text);
            match &fix.command {
                Some(command) if fix.text.is_empty() => {
                    self.unbroken(indent, &format!("{text}{command}"))
                }
                _ => self.step(
                    indent,
                    &Fix {
                        text,
                        ..fix.clone()
                    },
                ),
            }
        }
    }

    /// A command has a line of its own.
    pub fn step(&mut self, indent: usize, Fix { text, command }: &Fix) {
        self.write(
            indent,
            &format!("{text}{}", if command.is_some() { ':' } else { '.' }),
        );
        if let Some(command) = command {
            self.unbroken(indent + 2, &command.to_string());
        }
    }

    /// For what a person will copy.
    pub fn unbroken(&mut self, indent: usize, line: &str) {
        self.wrap(indent, line, None);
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
