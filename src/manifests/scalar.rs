//! What a YAML scalar means to kubectl.

use base64::prelude::{BASE64_STANDARD, Engine};
use serde_json::Number;
use serde_saphyr::granit_parser::{ScalarStyle, Tag};

use super::node::Data;

pub fn resolve(text: &str, style: ScalarStyle, tag: Option<&Tag>) -> Result<Data, &'static str> {
    let tag = tag.map(|it| {
        it.suffix_in_namespace("tag:yaml.org,2002:")
            .unwrap_or_default()
    });
    match tag.as_deref() {
        None if style == ScalarStyle::Plain => plain(text),
        Some(tag @ ("null" | "bool" | "int" | "float")) => match (tag, plain(text)?) {
            ("null", data @ Data::Null)
            | ("bool", data @ Data::Bool(_))
            | ("int" | "float", data @ Data::Number(_)) => Ok(data),
            _ => Err("a value does not fit its tag"),
        },
        Some("binary") => match BASE64_STANDARD.decode(text.replace('\n', "")) {
            Ok(bytes) => Ok(Data::Text(String::from_utf8_lossy(&bytes).into())),
            Err(_) => Err("a !!binary value is not base64"),
        },
        _ => Ok(Data::Text(text.into())),
    }
}

pub fn plain(text: &str) -> Result<Data, &'static str> {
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
        _ => number(text).map_or_else(|| Data::Text(text.into()), Data::Number),
    })
}

/// `None` also for what overflows, such as the commit `8e51234`.
fn number(text: &str) -> Option<Number> {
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
    let integer = u64::from_str_radix(digits, radix)
        .ok()
        .filter(|_| !digits.starts_with('+'));
    integer
        .and_then(|it| Number::from_i128(i128::from(it) * if sign == "-" { -1 } else { 1 }))
        .or_else(|| {
            // kubectl and the API server pass `4.0` on as `4`.
            let float: f64 = text.parse().ok()?;
            let is_whole = float.fract() == 0.0 && float.abs() < i64::MAX as f64;
            is_whole
                .then(|| (float as i64).into())
                .or(Number::from_f64(float))
        })
}
