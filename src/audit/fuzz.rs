//! The whole reader as one function of bytes, for the fuzzer and the property tests.

use std::io::Cursor;

use clap::{Args, FromArgMatches};

use super::{
    Filter,
    read::{Query, Source, in_time_order},
    view::View,
};
use crate::render::Screen;

/// What every view prints for this log, without colour.
pub fn read_and_show(log: &[u8]) -> Vec<u8> {
    let mut out = Vec::new();
    let piped = Screen::default();
    let narrow = Screen {
        width: Some(20 + log.len() % 150),
        ..piped
    };
    for (flags, screen) in [
        ("", piped),
        ("", narrow),
        ("--detail", piped),
        ("-o json", piped),
        ("--summary", narrow),
        ("--summary -o json", piped),
    ] {
        show(log, flags, screen, &mut out);
    }
    out
}

fn show(log: &[u8], flags: &str, screen: Screen, out: &mut Vec<u8>) {
    let command = View::augment_args(clap::Command::new("audit")).no_binary_name(true);
    let mut view = View::from_arg_matches(&command.get_matches_from(flags.split_whitespace()))
        .expect("its own flags");
    let query = Query::new(Filter::default());
    let source = Source::open("log".into(), Cursor::new(log.to_vec()), &query);
    view.show(in_time_order([source]), screen, out)
        .expect("writing to memory cannot fail");
}

#[cfg(test)]
mod tests {
    use proptest::collection::vec;
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;
    use serde_json::{Value, json};
    use unicode_width::UnicodeWidthStr;

    use super::*;

    fn hostile_text() -> impl Strategy<Value = String> {
        let awkward = vec![
            '\u{1b}', '\n', '\r', '\t', '\0', '\u{7f}', '\u{9b}', '\u{202e}', '\u{2028}',
            '\u{fe0f}', '❤', '漢', ' ', '/', '{', '"', '\\',
        ];
        let character = prop_oneof![prop::sample::select(awkward), any::<char>()];
        vec(character, 0..40).prop_map(String::from_iter)
    }

    fn hostile_record() -> impl Strategy<Value = Value> {
        vec(hostile_text(), 16).prop_map(|text| {
            json!({
                "v": 1, "time": "2026-03-01T09:00:00Z", "verdict": "warned", "uid": text[0], "user": text[1],
                "operation": text[2], "group": text[3], "kind": text[4], "namespace": text[5], "name": text[6],
                "rule": if text[7].len() % 3 == 0 { "stale-version" } else { &text[7] },
                "message": text[8], "subresource": text[9], "pod": text[10], "lastWriter": text[11],
                "sparedBy": if text[12].len() % 2 == 0 { "mode" } else { &text[12] },
                "differences": [{"field": text[13], "stored": text[14], "sent": null}],
                "overwrittenStatus": {&text[15]: text[0]},
            })
        })
    }

    fn shown(record: &Value, view: &str, screen: Screen) -> String {
        let mut out = Vec::new();
        show(record.to_string().as_bytes(), view, screen, &mut out);
        String::from_utf8(out).unwrap()
    }

    fn assert_harmless(out: Vec<u8>) {
        let out = String::from_utf8(out).unwrap();
        let acts = |c: char| c != '\n' && c.is_control() || matches!(c, '\u{202e}' | '\u{2028}');
        assert!(!out.contains(acts), "{out:?}");
    }

    proptest! {
        #![proptest_config(ProptestConfig {
            rng_seed: RngSeed::Fixed(5),
            failure_persistence: None,
            ..ProptestConfig::default()
        })]

        #[test]
        fn no_view_lets_a_control_character_through(record in hostile_record()) {
            assert_harmless(read_and_show(record.to_string().as_bytes()));
        }

        #[test]
        fn a_record_cannot_add_a_row_of_its_own(record in hostile_record()) {
            prop_assert_eq!(shown(&record, "", Screen::default()).lines().count(), 2);
        }

        #[test]
        fn json_output_has_the_value_that_was_read(record in hostile_record()) {
            prop_assert_eq!(serde_json::from_str::<Value>(&shown(&record, "-o json", Screen::default())).unwrap(), record);
        }

        #[test]
        fn tables_fit_any_screen(record in hostile_record(), width in 20..200_usize) {
            let screen = Screen { width: Some(width), has_colour: false };
            for view in ["", "--summary"] {
                let out = shown(&record, view, screen);
                prop_assert!(out.lines().count() >= 2);
                prop_assert!(out.lines().all(|line| line.width() <= width), "{}", out);
            }
        }

        #[test]
        fn damage_never_panics_the_reader(
            record in hostile_record(),
            prefix in prop::sample::select(vec![&b""[..], b"t stdout P ", b"t stderr F ", b"{\"log\":", b"\x1f\x8b\x08", b"\xef\xbb\xbf"]),
            edits in vec((any::<prop::sample::Index>(), any::<u8>()), 0..6),
            noise in vec(any::<u8>(), 0..200),
        ) {
            let mut log = [prefix, format!("{record}\n{record}").as_bytes()].concat();
            for (place, byte) in edits {
                *place.get_mut(&mut log) = byte;
            }
            log.extend(noise);
            assert_harmless(read_and_show(&log));
        }
    }
}
