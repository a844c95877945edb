//! Finds the line of each value in JSON. A raw value is a slice of the text, so its address tells where it is.

use std::collections::HashMap;

use itertools::Itertools;
use serde_json::{from_str, value::RawValue};

use super::{
    Failure,
    node::{Data, MAX_DEPTH, Node, TOO_DEEP},
    scalar,
};

pub fn documents(text: &str, values: Vec<&RawValue>) -> Result<Vec<Node>, Failure> {
    let mut reader = Reader {
        rest: text,
        line: 1,
    };
    let nodes: Result<_, _> = values.iter().map(|it| reader.node(it.get(), 0)).collect();
    nodes.map_err(|cause| {
        (
            Some(reader.line),
            format!("{cause} at line {}", reader.line),
        )
    })
}

struct Reader<'a> {
    rest: &'a str,
    line: u32,
}

impl Reader<'_> {
    fn node(&mut self, text: &str, depth: usize) -> Result<Node, &'static str> {
        let passed;
        (passed, self.rest) = self
            .rest
            .split_at(text.as_ptr().addr() - self.rest.as_ptr().addr());
        self.line += passed.matches('\n').count() as u32;
        let (line, invalid) = (
            self.line,
            |_| "it is not valid JSON: a string has half a character",
        );
        let mut child = |it: &RawValue| self.node(it.get(), depth + 1);
        let data = match text.as_bytes()[0] {
            _ if depth > MAX_DEPTH => return Err(TOO_DEEP),
            b'"' => Data::Text(from_str::<String>(text).map_err(invalid)?.into()),
            b'[' => Data::List(
                from_str::<Vec<_>>(text)
                    .map_err(invalid)?
                    .into_iter()
                    .map(child)
                    .try_collect()?,
            ),
            b'{' => {
                let entries: HashMap<String, &RawValue> = from_str(text).map_err(invalid)?;
                let in_order = entries
                    .into_iter()
                    .sorted_by_key(|(_, it)| it.get().as_ptr());
                Data::Map(
                    in_order
                        .map(|(key, it)| child(it).map(|it| (key.into(), it)))
                        .try_collect()?,
                )
            }
            _ => scalar::plain(text)?,
        };
        Ok(Node { line, data })
    }
}
