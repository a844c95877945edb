//! Indented paragraphs that fit the screen.

use super::screen::{Screen, wrap};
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
        let paragraph = printable(paragraph);
        // A command that is broken between its words can still be pasted if its lines end in a backslash.
        let command_at = [
            "Remedy: kubectl ",
            "Remedy: weir ",
            ": kubectl ",
            "See kubectl ",
        ]
        .iter()
        .filter_map(|start| Some(paragraph.find(start)? + start.len()))
        .min();
        let lines = match self.width {
            Some(width) => {
                Vec::from_iter(wrap(&paragraph, width.saturating_sub(indent + 2).max(2)))
            }
            None => vec![&*paragraph],
        };
        let mut rest = &*paragraph;
        for line in lines {
            rest = &rest.trim_start()[line.trim_start().len()..];
            let is_in_command = command_at.is_some_and(|at| paragraph.len() - rest.len() + 1 >= at);
            let end = if is_in_command && rest.starts_with(' ') {
                " \\"
            } else {
                ""
            };
            self.text += &format!("{:indent$}{line}{end}\n", "");
        }
    }

    /// A line after an empty one, unless it is the first.
    pub fn section(&mut self, heading: &str) {
        if !self.text.is_empty() {
            self.text.push('\n');
        }
        self.write(0, heading);
    }

    pub fn into_text(self) -> String {
        self.text
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_paragraph_wraps_only_on_a_terminal_and_a_command_stays_one_command() {
        let written = |width| {
            let mut page = Page::new(Screen {
                width,
                has_colour: false,
            });
            page.write(
                2,
                "Remedy: Read its log, for more: kubectl logs orders-1 -n team-a",
            );
            page.into_text()
        };
        assert_eq!(written(None).lines().count(), 1);
        assert_eq!(
            written(Some(30)),
            "  Remedy: Read its log, for\n  more: kubectl logs \\\n  orders-1 -n team-a\n"
        );
    }
}
