//! Hides what may be a credential. A status embeds whole specs, and specs hold passwords.

use serde_json::Value;

pub const HIDDEN: &str = "<hidden>";
/// `lastReconciledSpec` is JSON in a string, and may hold an annotation that is JSON again.
pub const MAX_EMBEDDING: usize = 2;

/// Anywhere in a key or a value.
const WORDS: [&str; 16] = [
    "password",
    "passwd",
    "passphrase",
    "pwd",
    "secret",
    "token",
    "credential",
    "auth",
    "jaas",
    "header",
    "apikey",
    "api-key",
    "api_key",
    "private",
    "signature",
    "bearer",
];
/// At the end of one part of a dotted key: variables, command lines, and free text that may quote either.
const ENDINGS: [&str; 17] = [
    "env",
    "envvars",
    "key",
    "keys",
    "pass",
    "args",
    "arguments",
    "command",
    "opts",
    "options",
    "parameters",
    "error",
    "message",
    "stacktrace",
    "diagnostics",
    "annotations",
    "string",
];

/// Whether everything under this key is hidden.
pub fn is_sensitive(key: &str) -> bool {
    let key = key.to_ascii_lowercase();
    WORDS.iter().any(|word| key.contains(word))
        || key
            .split('.')
            .any(|part| ENDINGS.iter().any(|ending| part.ends_with(ending)))
}

/// A copy with its secrets hidden, and with JSON in strings opened.
pub fn hide(value: Value) -> Value {
    hide_below(value, 0)
}

fn hide_below(value: Value, embedding: usize) -> Value {
    match value {
        Value::Object(members) => {
            let member = |(key, value): (String, Value)| {
                let hidden = is_sensitive(&key) && !value.is_null();
                (
                    key,
                    if hidden {
                        HIDDEN.into()
                    } else {
                        hide_below(value, embedding)
                    },
                )
            };
            members.into_iter().map(member).collect()
        }
        Value::Array(items) => items
            .into_iter()
            .map(|item| hide_below(item, embedding))
            .collect(),
        Value::String(text) if text.trim_start().starts_with(['{', '[']) => {
            match serde_json::from_str(&text) {
                Ok(embedded) if embedding < MAX_EMBEDDING => hide_below(embedded, embedding + 1),
                _ => HIDDEN.into(),
            }
        }
        Value::String(text) if may_hold_secret(&text) => HIDDEN.into(),
        other => other,
    }
}

/// A whole file, a URL with a user or a query, or text that speaks of a password.
fn may_hold_secret(text: &str) -> bool {
    let lower = text.to_ascii_lowercase();
    let assigns = text.contains(['=', ' ']);
    text.contains('\n')
        || (lower.starts_with("jdbc:") && text.contains('@'))
        || text
            .split_once("://")
            .is_some_and(|(_, rest)| rest.contains(['@', '?', ';']))
        || (assigns && (lower.contains("key") || WORDS.iter().any(|word| lower.contains(word))))
}
