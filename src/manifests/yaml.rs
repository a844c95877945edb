//! Builds documents from the parser's events, with the meaning that kubectl gives them.

use std::{collections::HashMap, rc::Rc};

use serde_saphyr::granit_parser::{self, Event, Marker, Parser, ScalarStyle, StrInput};

use super::{Failure, node::*, scalar};

/// `not_json` is the better error for a text that starts like JSON.
pub fn documents(text: &str, not_json: Option<Failure>) -> Result<Vec<Node>, Failure> {
    // kubectl parses each document by itself, so one may start with a byte order mark, as when files from Windows are joined.
    let marks = text.match_indices("\n\u{feff}").map(|(at, _)| at + 1);
    let marks = marks.filter(|at| {
        text[..*at]
            .lines()
            .next_back()
            .is_some_and(|it| it.starts_with("---"))
    });
    let (mut documents, mut start, mut lines_before, mut size) =
        (Vec::new(), 0, 0, Size::default());
    for end in marks.chain([text.len()]) {
        let (part, options) = (
            &text[start..end],
            granit_parser::options! { emit_comments: false },
        );
        let parser = Parser::new_from_str_with_options(part, options);
        let mut builder = Builder {
            parser,
            lines_before,
            place: Marker::default(),
            anchors: HashMap::new(),
            size,
        };
        if let Err(cause) = builder.documents(&mut documents) {
            let line = builder.line();
            let cause = format!("{cause} at line {line}, column {}", builder.place.col() + 1);
            // Helm's or Jinja's, outside quotes and comments.
            let mut code = text
                .lines()
                .take(line as usize)
                .filter_map(|it| it.split(['"', '\'', '#']).next());
            return Err(
                match code.any(|it| it.contains("{{") || it.contains("{%")) {
                    true => (
                        Some(line),
                        cause + ". It looks like a template: render it first",
                    ),
                    false => not_json.unwrap_or((Some(line), cause)),
                },
            );
        }
        (start, lines_before, size) =
            (end, lines_before + part.matches('\n').count(), builder.size);
    }
    Ok(documents)
}

/// How much a file holds so far.
#[derive(Default)]
struct Size {
    values: usize,
    text_bytes: usize,
}

impl Size {
    fn add(&mut self, node: &Node, depth: usize) -> Result<(), &'static str> {
        self.values += 1;
        if let Data::Text(text) = &node.data {
            self.text_bytes += text.len();
        }
        match self {
            _ if depth > MAX_DEPTH => Err(TOO_DEEP),
            Self {
                values: MAX_VALUES..,
                ..
            } => Err(TOO_MANY),
            _ if self.text_bytes > 128 << 20 => {
                Err("with any aliases expanded, it passes the limit of 128 MiB of text")
            }
            _ => node.children().try_for_each(|(key, child)| {
                self.text_bytes += key.len();
                self.add(child, depth + 1)
            }),
        }
    }
}

struct Builder<'a> {
    parser: Parser<'a, StrInput<'a>>,
    lines_before: usize,
    /// Where the last event or error starts.
    place: Marker,
    anchors: HashMap<usize, Data>,
    size: Size,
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
                Err(invalid(error.info().split(": ").next().unwrap_or_default()))
            }
            None => Ok(Event::StreamEnd),
        }
    }

    fn documents(&mut self, documents: &mut Vec<Node>) -> Result<(), String> {
        loop {
            match self.next()? {
                Event::StreamEnd => return Ok(()),
                event if event.is_node() => documents.push(self.node(event, 0)?),
                _ => {}
            }
        }
    }

    fn node(&mut self, event: Event, depth: usize) -> Result<Node, String> {
        let data = match (&event, event.alias_id()) {
            (Event::Scalar(text, style, _, tag), _) => {
                scalar::resolve(text, *style, tag.as_deref()).map_err(invalid)?
            }
            (_, Some(id)) => self
                .anchors
                .get(&id)
                .ok_or_else(|| invalid("an anchor holds its own alias"))?
                .clone(),
            _ => Data::Null,
        };
        let mut node = Node {
            line: self.line(),
            data,
        };
        self.size.add(&node, depth)?;
        if let Event::SequenceStart(..) = event {
            let mut items = Vec::new();
            while let event = self.next()?
                && event.is_node()
            {
                items.push(self.node(event, depth + 1)?);
            }
            node.data = Data::List(items.into());
        } else if let Event::MappingStart(..) = event {
            node.data = Data::Map(self.entries(depth + 1)?.into());
        }
        self.anchors
            .extend(event.anchor_id().map(|id| (id, node.data.clone())));
        Ok(node)
    }

    fn entries(&mut self, depth: usize) -> Result<Vec<(Rc<str>, Node)>, String> {
        let mut entries = Vec::new();
        while let event = self.next()?
            && event.is_node()
        {
            let is_merge = event.scalar() == Some(("<<", ScalarStyle::Plain));
            let key = self.node(event, depth)?;
            // A key is no value.
            self.size.values -= 1;
            let name = match &key.data {
                Data::Text(text) => text.clone(),
                // JSON has only text for keys, so `on:` becomes `"true":`.
                Data::Bool(_) | Data::Number(_) => key.to_json().to_string().into(),
                _ => return Err(invalid("a key is empty, a list or a map")),
            };
            let event = self.next()?;
            let value = Node {
                line: key.line,
                ..self.node(event, depth)?
            };
            let maps = match &value.data {
                _ if !is_merge => {
                    entries.push((name, value));
                    continue;
                }
                Data::List(maps) => maps,
                _ => std::slice::from_ref(&value),
            };
            // A `<<:` overrides the keys above it. Of several maps, the first wins.
            for map in maps.iter().rev() {
                let Data::Map(merged) = &map.data else {
                    return Err(invalid("`<<` needs a map or a list of maps"));
                };
                entries.extend_from_slice(merged);
            }
        }
        Ok(entries)
    }
}

fn invalid(cause: &str) -> String {
    format!("it is not valid YAML: {cause}")
}
