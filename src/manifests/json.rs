//! Reads JSON with the line of each value.

use std::cell::Cell;
use std::rc::Rc;
use std::{fmt, io};

use serde::de::{DeserializeSeed, Deserializer, Error, MapAccess, SeqAccess, Visitor};

use super::node::{Data, Node, Size};

/// Any number of values, one after another.
pub fn documents(text: &str) -> serde_json::Result<Vec<Node>> {
    let (line, mut size) = (Cell::new(1), Size::default());
    let mut json = serde_json::Deserializer::from_reader(LineCounter(text.as_bytes(), &line));
    let mut documents = Vec::new();
    while json.end().is_err() {
        documents.push(Builder(&line, &mut size).deserialize(&mut json)?);
    }
    Ok(documents)
}

/// serde_json takes one byte at a time, so this knows the line that it has reached.
struct LineCounter<'a>(&'a [u8], &'a Cell<u32>);

impl io::Read for LineCounter<'_> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let (Some((&byte, rest)), Some(first)) = (self.0.split_first(), buffer.first_mut()) else {
            return Ok(0);
        };
        (*first, self.0) = (byte, rest);
        self.1.update(|line| line + u32::from(byte == b'\n'));
        Ok(1)
    }
}

struct Builder<'a>(&'a Cell<u32>, &'a mut Size);

impl<'de> DeserializeSeed<'de> for Builder<'_> {
    type Value = Node;

    fn deserialize<D: Deserializer<'de>>(self, json: D) -> Result<Node, D::Error> {
        let line = self.0.get();
        self.1.add(1, 0).map_err(Error::custom)?;
        json.deserialize_any(self).map(|data| Node { line, data })
    }
}

impl<'de> Visitor<'de> for Builder<'_> {
    type Value = Data;

    fn expecting(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str("JSON")
    }

    fn visit_unit<E>(self) -> Result<Data, E> {
        Ok(Data::Null)
    }

    fn visit_bool<E>(self, value: bool) -> Result<Data, E> {
        Ok(Data::Bool(value))
    }

    fn visit_i64<E>(self, value: i64) -> Result<Data, E> {
        Ok(Data::Number(value.into()))
    }

    fn visit_u64<E>(self, value: u64) -> Result<Data, E> {
        Ok(Data::Number(value.into()))
    }

    fn visit_f64<E>(self, value: f64) -> Result<Data, E> {
        Ok(Data::from_float(value).unwrap_or(Data::Null))
    }

    fn visit_str<E>(self, text: &str) -> Result<Data, E> {
        Ok(Data::Text(text.into()))
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut list: A) -> Result<Data, A::Error> {
        let mut items = Vec::new();
        while let Some(item) = list.next_element_seed(Builder(self.0, self.1))? {
            items.push(item);
        }
        Ok(Data::List(items.into()))
    }

    fn visit_map<A: MapAccess<'de>>(self, mut map: A) -> Result<Data, A::Error> {
        let mut entries = Vec::new();
        while let Some(key) = map.next_key::<String>()? {
            entries.push((Rc::from(key), map.next_value_seed(Builder(self.0, self.1))?));
        }
        Ok(Data::Map(entries.into()))
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn each_value_of_a_stream_has_its_line() {
        let read = documents("{}\n\n{\n \"a\": [1,\n 4.0\n ],\n \"b\": 0, \"b\": null}\n").unwrap();
        assert_eq!(read[1].to_json(), json!({"a": [1, 4], "b": null}));
        let lines = ["", "a", "a[1]", "b"].map(|field| read[1].line_of(field));
        assert_eq!(lines, [3, 4, 5, 7]);
    }
}
