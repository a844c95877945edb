//! What a YAML scalar means to kubectl.

use std::rc::Rc;

use base64::prelude::{BASE64_STANDARD, Engine};
use serde_json::Number;
use serde_saphyr::granit_parser::{ScalarStyle, Tag};

use super::node::Data;

pub fn resolve(text: &str, style: ScalarStyle, tag: Option<&Tag>) -> Result<Data, &'static str> {
    let as_text = || Ok(Data::Text(text.into()));
    let Some(tag) = tag else {
        return match style {
            ScalarStyle::Plain => plain(text),
            _ => as_text(),
        };
    };
    let tag = tag.suffix_in_namespace("tag:yaml.org,2002:");
    match (tag.as_deref().unwrap_or_default(), plain(text)) {
        ("null", data @ Ok(Data::Null))
        | ("bool", data @ Ok(Data::Bool(_)))
        | ("int" | "float", data @ Ok(Data::Number(_))) => data,
        ("null" | "bool" | "int" | "float", _) => Err("a value does not fit its tag"),
        ("binary", _) => match BASE64_STANDARD.decode(text.replace('\n', "")) {
            Ok(bytes) => Ok(Data::Text(String::from_utf8_lossy(&bytes).into())),
            Err(_) => Err("a !!binary value is not base64"),
        },
        _ => as_text(),
    }
}

/// JSON has only text for keys, so `on:` becomes `"true":`.
pub fn key(data: Data) -> Result<Rc<str>, &'static str> {
    match data {
        Data::Text(text) => Ok(text),
        Data::Bool(value) => Ok(value.to_string().into()),
        Data::Number(number) => Ok(number.to_string().into()),
        Data::Null | Data::List(_) | Data::Map(_) => Err("a key is empty, a list or a map"),
    }
}

fn plain(text: &str) -> Result<Data, &'static str> {
    Ok(match text {
        "" | "~" | "null" | "Null" | "NULL" => Data::Null,
        "y" | "Y" | "yes" | "Yes" | "YES" | "on" | "On" | "ON" | "true" | "True" | "TRUE" => {
            Data::Bool(true)
        }
        "n" | "N" | "no" | "No" | "NO" | "off" | "Off" | "OFF" | "false" | "False" | "FALSE" => {
            Data::Bool(false)
        }
        ".nan" | ".NaN" | ".NAN" | ".inf" | ".Inf" | ".INF" | "+.inf" | "+.Inf" | "+.INF"
        | "-.inf" | "-.Inf" | "-.INF" => {
            return Err("JSON has no infinity or NaN, so put it in quotes");
        }
        _ => number(text).unwrap_or_else(|| Data::Text(text.into())),
    })
}

/// `None` also for what overflows, such as the commit `8e51234`.
fn number(text: &str) -> Option<Data> {
    if !text.starts_with(|first| matches!(first, '0'..='9' | '+' | '-' | '.')) {
        return None;
    }
    let text = text.replace('_', "").to_ascii_lowercase();
    let (sign, unsigned) = text.split_at(usize::from(text.starts_with(['+', '-'])));
    let (radix, digits) = match unsigned.split_at_checked(2) {
        Some(("0x", digits)) => (16, digits),
        Some(("0o", digits)) => (8, digits),
        Some(("0b", digits)) => (2, digits),
        _ if unsigned.starts_with('0') => (8, unsigned),
        _ => (10, unsigned),
    };
    let integer = (u64::from_str_radix(digits, radix).ok())
        .filter(|_| !digits.starts_with('+'))
        .and_then(|value| Number::from_i128(i128::from(value) * if sign == "-" { -1 } else { 1 }));
    (integer.map(Data::Number)).or_else(|| Data::from_float(text.parse().ok()?))
}
