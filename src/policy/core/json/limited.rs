//! Parses a review. It counts the values, since a small text of many can take a hundred times its size in memory.

use std::fmt;

use serde::de::{DeserializeSeed, Deserializer, Error, MapAccess, SeqAccess, Visitor};
use serde_json::{Map, Value, value::RawValue};

use super::Node;

/// A third of a usual review, and seldom read. It stays text, which `Node::embedded` opens.
const OWNED_FIELDS: &str = "fieldsV1";
const MANAGERS: &str = "managedFields";

/// It quotes nothing from the text.
#[derive(Debug, thiserror::Error)]
#[error(transparent)]
pub struct SyntaxError(serde_json::Error);

impl SyntaxError {
    pub fn is_too_many_values(&self) -> bool {
        self.0.is_data()
    }
}

/// It stops at the first value too many.
pub fn parse(bytes: &[u8], mut values_left: usize) -> Result<Value, SyntaxError> {
    // Checking the whole text once is faster than checking each string.
    let text = str::from_utf8(bytes).map_err(|error| {
        let what = format!("invalid unicode at byte {}", error.valid_up_to());
        SyntaxError(serde_json::Error::io(std::io::Error::other(what)))
    })?;
    let mut json = serde_json::Deserializer::from_str(text);
    let builder = Builder {
        values_left: &mut values_left,
        in_managers: false,
    };
    let value = builder.deserialize(&mut json);
    value
        .and_then(|value| json.end().map(|()| value))
        .map_err(SyntaxError)
}

/// A reviewed object's `metadata` as it was sent.
pub fn with_owned_fields(metadata: Node<'_>) -> Value {
    let mut whole = metadata.to_value();
    let managers = whole.get_mut(MANAGERS).and_then(Value::as_array_mut);
    for fields in managers
        .into_iter()
        .flatten()
        .filter_map(|it| it.get_mut(OWNED_FIELDS))
    {
        if let Some(opened) = fields.as_str().and_then(|text| text.parse().ok()) {
            *fields = opened;
        }
    }
    whole
}

struct Builder<'a> {
    values_left: &'a mut usize,
    in_managers: bool,
}

impl Builder<'_> {
    fn below(&mut self, in_managers: bool) -> Builder<'_> {
        Builder {
            values_left: self.values_left,
            in_managers,
        }
    }
}

impl<'de> DeserializeSeed<'de> for Builder<'_> {
    type Value = Value;

    fn deserialize<D: Deserializer<'de>>(self, json: D) -> Result<Value, D::Error> {
        let left = self.values_left.checked_sub(1);
        *self.values_left = left.ok_or_else(|| Error::custom("too many values"))?;
        json.deserialize_any(self)
    }
}

macro_rules! visit_scalars {
    ($($visit:ident($scalar:ty)),*) => {
        $(fn $visit<E>(self, value: $scalar) -> Result<Value, E> {
            Ok(value.into())
        })*
    };
}

impl<'de> Visitor<'de> for Builder<'_> {
    type Value = Value;

    fn expecting(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str("JSON")
    }

    visit_scalars!(
        visit_bool(bool),
        visit_i64(i64),
        visit_u64(u64),
        visit_f64(f64),
        visit_str(&str)
    );

    fn visit_unit<E>(self) -> Result<Value, E> {
        Ok(Value::Null)
    }

    fn visit_seq<A: SeqAccess<'de>>(mut self, mut list: A) -> Result<Value, A::Error> {
        let mut items = Vec::new();
        while let Some(item) = list.next_element_seed(self.below(self.in_managers))? {
            items.push(item);
        }
        Ok(items.into())
    }

    fn visit_map<A: MapAccess<'de>>(mut self, mut map: A) -> Result<Value, A::Error> {
        let mut members = Map::new();
        while let Some(key) = map.next_key::<String>()? {
            let value = if self.in_managers && key == OWNED_FIELDS {
                map.next_value::<&RawValue>()?.get().into()
            } else {
                map.next_value_seed(self.below(key == MANAGERS))?
            };
            members.insert(key, value);
        }
        Ok(members.into())
    }
}
