//! JSON that is safe to print.

use std::borrow::Cow;

use crate::policy::core::text;

/// The same value on one line. JSON itself lets DEL, the C1 controls and direction marks stand raw in a string.
pub fn printable_json(json: &str) -> Cow<'_, str> {
    if let Cow::Borrowed(_) = text::printable(json) {
        return Cow::Borrowed(json);
    }
    let mut safe = String::with_capacity(json.len());
    for c in json.chars() {
        match text::printable(c.encode_utf8(&mut [0; 4])) {
            Cow::Borrowed(_) => safe.push(c),
            // In valid JSON these can only stand between tokens.
            Cow::Owned(_) if c < ' ' => safe.push(' '),
            Cow::Owned(_) => safe.push_str(&format!("\\u{:04x}", u32::from(c))),
        }
    }
    Cow::Owned(safe)
}
