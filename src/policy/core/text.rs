//! Keeps other people's text harmless in messages, terminals and suggested commands.

use std::borrow::Cow;

/// How many names a message lists before it counts the rest.
pub const LISTED: usize = 5;

/// Escapes whatever could move a cursor, break a line or reorder text.
pub fn printable(text: &str) -> Cow<'_, str> {
    let acts = |c: char| {
        c.is_control()
            || matches!(c, '\u{61c}' | '\u{200e}' | '\u{200f}' | '\u{2028}'..='\u{202e}' | '\u{2066}'..='\u{2069}')
    };
    if !text.chars().any(acts) {
        return Cow::Borrowed(text);
    }
    let mut escaped = String::with_capacity(text.len() + 8);
    for c in text.chars() {
        if acts(c) {
            escaped.extend(c.escape_default());
        } else {
            escaped.push(c);
        }
    }
    Cow::Owned(escaped)
}

/// At most `max_bytes` of `text`, ending in `...` if it was cut.
pub fn shorten(text: &str, max_bytes: usize) -> Cow<'_, str> {
    if text.len() <= max_bytes {
        return Cow::Borrowed(text);
    }
    let kept = &text[..text.floor_char_boundary(max_bytes.saturating_sub(3))];
    Cow::Owned(format!("{kept}..."))
}

/// Both of the above.
pub fn shown(text: &str, max_bytes: usize) -> String {
    shorten(&printable(text), max_bytes).into()
}

/// One word of a command that a person will paste into a shell.
pub fn shell_word(word: &str) -> String {
    let word = printable(word);
    // Only a NUL cannot be quoted, and that has just been escaped.
    shlex::try_quote(&word)
        .map(Cow::into_owned)
        .unwrap_or_default()
}

/// Whether this can be the name of a Kubernetes object, and so is safe in a URL's path.
pub fn is_dns_name(name: &str) -> bool {
    let is_label = |label: &str| {
        let allowed = label
            .bytes()
            .all(|byte| matches!(byte, b'a'..=b'z' | b'0'..=b'9' | b'-'));
        allowed && !label.is_empty() && !label.starts_with('-') && !label.ends_with('-')
    };
    name.len() <= 253 && name.split('.').all(is_label)
}

/// `a, b, c, d, e and 7 more`.
pub fn first_few(items: impl IntoIterator<Item: std::fmt::Display>) -> String {
    let mut items = items.into_iter();
    let listed = itertools::join(items.by_ref().take(LISTED), ", ");
    match items.count() {
        0 => listed,
        more => format!("{listed} and {more} more"),
    }
}

/// `1 job`, `2 jobs`.
pub fn counted(count: usize, noun: &str) -> String {
    format!("{count} {noun}{}", if count == 1 { "" } else { "s" })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn control_and_direction_characters_are_escaped() {
        assert_eq!(
            printable("a\u{1b}[2J\n\u{202e}é"),
            "a\\u{1b}[2J\\n\\u{202e}é"
        );
    }

    #[test]
    fn shortening_never_splits_a_character() {
        assert_eq!(shorten("ééééé", 8), "éé...");
        assert_eq!(shorten("ééééé", 10), "ééééé");
    }

    #[test]
    fn a_shell_word_stays_one_word() {
        assert_eq!(shell_word("plain-name"), "plain-name");
        let words = shlex::split(&shell_word("a; $(rm) 'b'")).unwrap();
        assert_eq!(words, ["a; $(rm) 'b'"]);
    }

    #[test]
    fn long_lists_end_in_a_count() {
        assert_eq!(first_few(&["a", "b"]), "a, b");
        assert_eq!(
            first_few(&["a", "b", "c", "d", "e", "f", "g"]),
            "a, b, c, d, e and 2 more"
        );
    }
}
