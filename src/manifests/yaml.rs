//! Builds documents from the parser's events, with the meaning that kubectl gives them.

use std::collections::HashMap;
use std::rc::Rc;

use serde_saphyr::granit_parser::{self, Event, Marker, Parser, ScalarStyle, StrInput};

use super::node::{Data, Node, Size};
use super::scalar;

const MAX_DEPTH: usize = 100;

/// Gives the place and quotes nothing, because a line may hold a password.
#[derive(Debug, thiserror::Error)]
#[error("{cause} at line {line}, column {column}{}", if *is_template { ". It looks like a template: render it first" } else { "" })]
pub struct SyntaxError {
    cause: String,
    pub line: u32,
    column: usize,
    pub is_template: bool,
}

pub fn documents(text: &str) -> Result<Vec<Node>, SyntaxError> {
    let mut documents = Vec::new();
    let (mut size, mut lines_before) = (Size::default(), 0);
    for part in split_at_byte_order_marks(text) {
        let options = granit_parser::options! { emit_comments: false };
        let mut builder = Builder {
            parser: Parser::new_from_str_with_options(part, options),
            lines_before,
            place: Marker::default(),
            anchors: HashMap::new(),
            size: &mut size,
        };
        builder.documents(&mut documents).map_err(|cause| {
            let line = builder.line();
            SyntaxError {
                cause,
                line,
                column: builder.place.col() + 1,
                is_template: text.lines().take(line as usize).any(has_template_action),
            }
        })?;
        lines_before += part.matches('\n').count();
    }
    Ok(documents)
}

/// kubectl parses each document by itself, so one may start with a mark, as when files from Windows are joined.
fn split_at_byte_order_marks(text: &str) -> impl Iterator<Item = &str> {
    let follows_separator = |&at: &usize| {
        let before = text[..at].lines().next_back();
        before.is_some_and(|line| line.starts_with("---"))
    };
    let marks = text.match_indices("\n\u{feff}").map(|(at, _)| at + 1);
    let ends = marks.filter(follows_separator).chain([text.len()]);
    ends.scan(0, |start, end| {
        Some(&text[std::mem::replace(start, end)..end])
    })
}

/// Helm's or Jinja's, outside quotes and comments.
fn has_template_action(line: &str) -> bool {
    let code = line.split(['"', '\'', '#']).next().unwrap_or_default();
    code.contains("{{") || code.contains("{%")
}

struct Builder<'a> {
    parser: Parser<'a, StrInput<'a>>,
    lines_before: usize,
    /// Where the last event or error starts.
    place: Marker,
    anchors: HashMap<usize, Anchor>,
    size: &'a mut Size,
}

struct Anchor {
    data: Data,
    size: Size,
    levels: usize,
}

impl<'a> Builder<'a> {
    fn line(&self) -> u32 {
        (self.lines_before + self.place.line()) as u32
    }

    fn next(&mut self) -> Result<Event<'a>, String> {
        match self.parser.next_event() {
            Some(Ok((event, span))) => {
                self.place = span.start;
                Ok(event)
            }
            Some(Err(error)) => {
                self.place = *error.marker();
                // What follows a colon comes from the file.
                let info = error.info();
                Err(invalid(info.split(": ").next().unwrap_or_default()))
            }
            None => Ok(Event::StreamEnd),
        }
    }

    fn documents(&mut self, documents: &mut Vec<Node>) -> Result<(), String> {
        loop {
            match self.next()? {
                Event::StreamEnd => return Ok(()),
                event if event.is_node() => {
                    self.size.add(1, 0)?;
                    documents.push(self.node(event, 0)?.0);
                }
                _ => {}
            }
        }
    }

    /// The node that starts with `event`, and how many levels of lists and maps it has.
    fn node(&mut self, event: Event<'a>, depth: usize) -> Result<(Node, usize), String> {
        let (line, before, anchor) = (self.line(), *self.size, event.anchor_id());
        let aliased = event.alias_id().and_then(|id| self.anchors.get(&id));
        if depth + aliased.map_or(0, |anchor| anchor.levels) > MAX_DEPTH {
            return Err(format!(
                "it passes the recursion limit of {MAX_DEPTH} levels"
            ));
        }
        let (data, levels) = match (event, aliased) {
            (_, Some(Anchor { data, size, levels })) => {
                self.size.add(size.values, size.text_bytes)?;
                (data.clone(), *levels)
            }
            (Event::Scalar(text, style, _, tag), _) => {
                self.size.add(0, text.len())?;
                let data = scalar::resolve(&text, style, tag.as_deref());
                (data.map_err(invalid)?, 0)
            }
            (Event::SequenceStart(..), _) => self.list(depth)?,
            (Event::MappingStart(..), _) => self.map(depth)?,
            _ => return Err(invalid("an anchor holds its own alias")),
        };
        if let Some(id) = anchor {
            let size = Size {
                values: self.size.values - before.values,
                text_bytes: self.size.text_bytes - before.text_bytes,
            };
            let data = data.clone();
            self.anchors.insert(id, Anchor { data, size, levels });
        }
        Ok((Node { line, data }, levels))
    }

    fn list(&mut self, depth: usize) -> Result<(Data, usize), String> {
        let (mut items, mut levels) = (Vec::new(), 0);
        loop {
            let event = self.next()?;
            if matches!(event, Event::SequenceEnd) {
                return Ok((Data::List(items.into()), levels + 1));
            }
            self.size.add(1, 0)?;
            let (item, item_levels) = self.node(event, depth + 1)?;
            levels = levels.max(item_levels);
            items.push(item);
        }
    }

    fn map(&mut self, depth: usize) -> Result<(Data, usize), String> {
        let (mut entries, mut levels) = (Vec::new(), 0);
        loop {
            let event = self.next()?;
            if matches!(event, Event::MappingEnd) {
                return Ok((Data::Map(entries.into()), levels + 1));
            }
            self.size.add(1, 0)?;
            let is_merge = event.scalar() == Some(("<<", ScalarStyle::Plain));
            let (Node { line, data: key }, _) = self.node(event, depth + 1)?;
            let key = scalar::key(key).map_err(invalid)?;
            let event = self.next()?;
            let (Node { data, .. }, value_levels) = self.node(event, depth + 1)?;
            levels = levels.max(value_levels);
            if is_merge {
                merge(&mut entries, Node { line, data })?;
            } else {
                entries.push((key, Node { line, data }));
            }
        }
    }
}

/// A `<<:` overrides the keys above it. Of several maps, the first wins.
fn merge(entries: &mut Vec<(Rc<str>, Node)>, value: Node) -> Result<(), String> {
    let maps = match &value.data {
        Data::List(maps) => maps,
        _ => std::slice::from_ref(&value),
    };
    for map in maps.iter().rev() {
        let Data::Map(merged) = &map.data else {
            return Err(invalid("`<<` needs a map or a list of maps"));
        };
        entries.extend_from_slice(merged);
    }
    Ok(())
}

fn invalid(cause: &str) -> String {
    format!("it is not valid YAML: {cause}")
}
