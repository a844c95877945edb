//! Indented paragraphs that fit the screen.

use super::screen::{Screen, wrapping};
use crate::policy::core::{Diagnostic, Fix, text::printable};

pub struct Page {
    text: String,
    width: Option<usize>,
}

impl Page {
    pub fn new(Screen { width, .. }: Screen) -> Self {
        Self {
            text: String::new(),
            width,
        }
    }

    pub fn write(&mut self, indent: usize, paragraph: &str) {
        self.text += &textwrap::fill(
            &printable(paragraph),
            wrapping(&" ".repeat(indent), self.width),
        );
        self.text.push('\n');
    }

    /// For what a person will copy.
    pub fn unbroken(&mut self, indent: usize, line: &str) {
        self.text += &format!("{:indent$}{}\n", "", printable(line));
    }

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
        for Fix { text, command } in finding.fixes.clone() {
            match command {
                Some(command) if text.is_empty() => {
                    self.unbroken(indent, &format!("{label}{command}"))
                }
                _ => self.step(
                    indent,
                    &Fix {
                        text: label.to_owned() + &text,
                        command,
                    },
                ),
            }
            label = "";
        }
    }

    pub fn step(&mut self, indent: usize, Fix { text, command }: &Fix) {
        let end = if command.is_some() { ':' } else { '.' };
        self.write(indent, &format!("{text}{end}"));
        if let Some(command) = command {
            self.unbroken(indent + 2, &command.to_string());
        }
    }

    pub fn into_text(self) -> String {
        self.text
    }
}
