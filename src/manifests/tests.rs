use std::collections::BTreeMap;

use serde_json::{Value, json};

use super::{Node, parse as documents};
use crate::policy::yaml::typed;

fn read(text: &str) -> Vec<Value> {
    let documents = documents(text).unwrap_or_else(|error| panic!("{text}: {error:?}"));
    let values = documents.iter().map(Node::to_json);
    values.filter(|value| !value.is_null()).collect()
}

fn error(text: &str) -> String {
    documents(text).unwrap_err().1
}

/// Pairs of a YAML value and the JSON that kubectl makes of it. The `commands` tests ask kubectl about the same pairs.
#[test]
fn values_mean_what_they_mean_to_kubectl() {
    let pairs: Vec<(String, Value)> = serde_json::from_str(include_str!("meanings.json")).unwrap();
    for (yaml, meaning) in pairs {
        assert_eq!(read(&format!("v: {yaml}\n"))[0]["v"], meaning, "{yaml}");
    }
}

#[test]
fn any_document_may_start_with_a_byte_order_mark_and_lines_go_on_counting() {
    let text = "a: 1\r\n---\r\n\u{feff}# second\r\nb: 2\r\n--- # third\n\u{feff}---\nc: 3\n";
    assert_eq!(
        read(text),
        [json!({"a": 1}), json!({"b": 2}), json!({"c": 3})]
    );
    assert_eq!(documents(text).unwrap().last().unwrap().line, 7);
}

#[test]
fn comments_and_the_uses_of_an_anchor_are_not_limited() {
    let (comments, uses) = ("  # old\n".repeat(500), "  - *a\n".repeat(500));
    let text = format!("a: &a [1]\nb:\n{comments}{uses}");
    assert_eq!(read(&text)[0]["b"][499], json!([1]));
    assert_eq!(typed::<Value>(&text).unwrap(), read(&text)[0]);
}

#[test]
fn a_field_has_its_own_line_or_that_of_its_nearest_parent() {
    let text = "# a\nspec:\n  conf:\n    a: 1\n    a.b: 2\n  args:\n  - x\n  - name:\n      y\n";
    let document = &documents(text).unwrap()[0];
    for (field, line) in [
        ("", 2),
        ("spec.conf.a", 4),
        ("spec.conf.a.b", 5),
        ("spec.conf[a.b]", 5),
        ("spec.conf[\"a.b\"]", 5),
        ("spec.conf[ab]", 3),
        ("spec.args[1].name", 8),
        ("spec.args[2]", 6),
    ] {
        assert_eq!(document.line_of(field), line, "{field}");
    }
}

#[test]
fn json_has_lines_too_and_the_last_of_equal_keys_counts() {
    let text = "{\"z\": 0, \"a\": [1.0,\n\t\"\\ud83d\\ude00\"],\r\n\"z\": 1e2}\n\n{\"b\": null}";
    assert_eq!(
        read(text),
        [json!({"a": [1, "\u{1f600}"], "z": 100}), json!({"b": null})]
    );
    let [first, second] = &documents(text).unwrap()[..] else {
        panic!("{text}")
    };
    assert_eq!(
        [first.line_of("a[1]"), first.line_of("z"), second.line],
        [2, 3, 5]
    );
    assert!(error("[\n\"\\ud83d\"]").ends_with("half a character at line 2"));
}

#[test]
fn input_that_expands_without_bound_is_refused() {
    let chain = |first: &str, links: usize, link: fn(usize) -> String| {
        let rest = (1..links).map(|n| format!("a{n}: &a{n} {}\n", link(n - 1)));
        format!("a0: &a0 {first}\n{}", rest.collect::<String>())
    };
    let doubled = |n| format!("[*a{n}, *a{n}]");
    for (text, cause) in [
        (chain("[]", 60, doubled), "4 million values"),
        (chain(&"x".repeat(9999), 18, doubled), "128 MiB of text"),
        (chain("x", 200, |n| format!("[*a{n}]")), "recursion limit"),
        ("- ".repeat(200), "recursion limit"),
        ("[".repeat(200) + &"]".repeat(200), "recursion limit"),
        ("&a [*a]".into(), "its own alias"),
    ] {
        assert!(error(&text).contains(cause), "{}", error(&text));
    }
}

#[test]
fn only_a_template_is_said_to_need_rendering() {
    for (text, is_template) in [
        ("name: {{ .Release.Name }}", true),
        ("{{- if .Values.on }}\nname: a\n{{- end }}", true),
        ("{% if on %}\nname: a", true),
        ("image: flink:{{ .Values.tag }}\n  b: {{ .x }}", true),
        ("host: \"{{name}}.example.org\" # {{\n  b: c", false),
    ] {
        let message = error(text);
        assert_eq!(
            message.contains("render it first"),
            is_template,
            "{message}"
        );
    }
}

#[test]
fn an_error_gives_its_line_and_quotes_nothing() {
    for value in [
        "hunter2: x: y",
        "*hunter2",
        "!!int hunter2",
        "!!binary hunter2",
        "@hunter2",
        "!hunter2!x y",
        "{<<: hunter2}",
        "{[hunter2]: x}",
    ] {
        let text = format!("a: b\npassword: {value}\n");
        let typed = typed::<BTreeMap<String, String>>(&text).unwrap_err();
        for message in [error(&text), typed.to_string()] {
            assert!(message.contains("line 2"), "{value}: {message}");
            assert!(!message.contains("hunter"), "{message}");
        }
    }
}

#[test]
fn typed_text_stays_as_it_was_typed_and_the_last_duplicate_counts() {
    let read: BTreeMap<String, String> = typed("a: 1\na: 1.10\nb: off\nc: 8e51234").unwrap();
    assert_eq!(
        json!(read),
        json!({"a": "1.10", "b": "off", "c": "8e51234"})
    );
}
