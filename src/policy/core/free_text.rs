//! Makes other programs' messages fit to show: one line, with no stack trace and no credential.
//!
//! A message has no keys to go by, as a spec has in `secrets`. So whatever has the shape or the place of a
//! credential is hidden.

use std::sync::LazyLock;

use regex_lite::{Captures, Regex};
use serde_json::Value;

use super::secrets::{self, HIDDEN};
use super::text;

const MAX_SHOWN_BYTES: usize = 300;
const MAX_READ_BYTES: usize = 2000;
const MAX_KNOWN_SECRETS: usize = 100;
/// The end of a name whose value is a credential.
const SECRET_NAME: &str = r"(?:pass(?:word|wd|phrase)?|pwd|secret|token|credentials?|(?:api|access|secret|private|account|[._-]) ?key(?:[._-]?id)?|jaas\.config|user[._-]?info|authorization|auth|signature|cookie)";
/// After "password" or "token", these go on with the sentence.
const PLAIN_WORDS: &str = "and are authentication cannot could does expired file for found from has in incorrect \
    invalid is may missing must not of or provided required should to was were";

type Replacement = fn(&Captures<'_>) -> String;

/// In order. The first group of each pattern is kept.
static PATTERNS: LazyLock<Vec<(Regex, Replacement)>> = LazyLock::new(|| {
    let quoted = r#""(?:[^"\\]|\\.)*"|'[^']*'"#;
    let hide: Replacement = |found| format!("{}{HIDDEN}", &found[1]);
    let patterns: [(String, Replacement); _] = [
        (r"(-----BEGIN ).*".into(), hide),
        (r"(://)\S*@".into(), |_| format!("://{HIDDEN}@")),
        (
            r#"(^|[\s"'(=\[])[^\s"'(=\[:/]+[:/]\S*@(sha256:)?"#.into(),
            user_and_password,
        ),
        (r#"(/[^\s?]*\?)[^\s"']+"#.into(), hide),
        // A value without quotes may have spaces in it.
        (
            format!(r#"(?i)({SECRET_NAME}\\?["']?\s*(?:=>?|->|:|>)\s*)(?:{quoted}|.+)"#),
            hide,
        ),
        (
            format!(r#"(?i)((?:\bvalue|input string|identified by):? )(?:{quoted})"#),
            hide,
        ),
        (
            format!(r#"([\w.-]+)(["']? ?= ?)({quoted}|[^\s,;)]+)"#),
            assignment,
        ),
        (
            format!(
                r"(?i)((?:password|passwd|passphrase|pwd|token|bearer|\bbasic|(?:api|access|secret)[ ._-]?key|[._-]secret|--pass)(?: is| was)? )({quoted}|\S+)"
            ),
            word_after_secret_name,
        ),
        (
            r"()\b(?:eyJ|gh[pousr]_|glpat-|xox[a-z]-|sk[-_]live|sk-)[\w.-]{10,}".into(),
            hide,
        ),
        (r"(sha256:)?[A-Za-z0-9+/]{20,}".into(), random_run),
    ];
    let compile =
        |(pattern, replace): (String, _)| (Regex::new(&pattern).expect("a valid pattern"), replace);
    patterns.into_iter().map(compile).collect()
});

static ENDS_AS_SECRET: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(&format!("(?i){SECRET_NAME}$")).expect("a valid pattern"));

fn user_and_password(found: &Captures<'_>) -> String {
    let is_pinned_image = found.get(2).is_some() && found[0].matches('@').count() == 1;
    if is_pinned_image || found[0].contains(HIDDEN) {
        return found[0].to_owned();
    }
    format!("{}{HIDDEN}@", &found[1])
}

fn assignment(found: &Captures<'_>) -> String {
    // The kubelet's own words.
    if matches!(
        (&found[1], &found[2]),
        ("code" | "desc", " = ") | ("container" | "pod", "=")
    ) {
        return found[0].to_owned();
    }
    format!(
        "{}{}{}",
        &found[1],
        &found[2],
        secrets::shown(&found[1], &found[3])
    )
}

fn word_after_secret_name(found: &Captures<'_>) -> String {
    let word = found[2].trim_end_matches(['.', ',']);
    match PLAIN_WORDS.split(' ').any(|plain| plain == word) {
        true => found[0].to_owned(),
        false => format!("{}{HIDDEN}", &found[1]),
    }
}

fn random_run(found: &Captures<'_>) -> String {
    let run = &found[0];
    let has_digit = |part: &str| part.contains(|c: char| c.is_ascii_digit());
    let is_class = run.ends_with("Exception") || run.ends_with("Error");
    let capitals = run.bytes().filter(u8::is_ascii_uppercase).count();
    let is_random = capitals * 3 > run.len()
        || run
            .split('/')
            .any(|part| part.len() >= 20 && has_digit(part));
    match is_random && !is_class && found.get(1).is_none() {
        true => HIDDEN.to_owned(),
        false => run.to_owned(),
    }
}

/// The first line of a message, without credentials, cut to length.
pub fn scrub(message: &str) -> String {
    let mut line = message.trim_start().lines().next().unwrap_or_default();
    if line.len() > MAX_READ_BYTES {
        // Half a word may have lost the `@` that marks it as a password.
        let start = &line[..line.floor_char_boundary(MAX_READ_BYTES)];
        line = start.rsplit_once(' ').map_or(HIDDEN, |(whole, _)| whole);
    }
    let mut line = line.to_owned();
    for (pattern, replace) in PATTERNS.iter() {
        line = pattern
            .replace_all(&line, |found: &Captures<'_>| replace(found))
            .into_owned();
    }
    let line = text::printable(line.trim_end_matches([' ', '.', ':']));
    text::shorten(&line, MAX_SHOWN_BYTES).into_owned()
}

/// The innermost cause of a Java exception, given as a stack trace or as the Flink operator's JSON.
/// The credentials that `spec` holds are hidden wherever they stand.
pub fn root_cause(error: &str, spec: &Value) -> String {
    let mut trace = innermost_throwable(error).unwrap_or_else(|| error.to_owned());
    let mut known = Vec::new();
    collect_secrets("", spec, &mut known);
    known.sort_by_key(|secret| std::cmp::Reverse(secret.len()));
    for marker in ["Caused by: ", "Exception in thread \"main\" "] {
        if let Some((_, cause)) = trace.rsplit_once(marker) {
            trace = cause.to_owned();
        }
    }
    trace.truncate(trace.floor_char_boundary(MAX_READ_BYTES * 2));
    for secret in known {
        trace = trace.replace(secret, "\0");
    }
    // A trace that was quoted in JSON has its line ends escaped.
    let end = ["\\n", "\tat ", "\"stackTrace\""]
        .iter()
        .filter_map(|end| trace.find(end))
        .min();
    scrub(&trace[..end.unwrap_or(trace.len())].replace('\0', HIDDEN))
}

fn innermost_throwable(error: &str) -> Option<String> {
    let outer: Value = serde_json::from_str(error).ok()?;
    let causes = outer["throwableList"].as_array();
    let inner = causes.and_then(|causes| causes.last()).unwrap_or(&outer);
    let parts = Vec::from_iter(
        ["type", "message"]
            .into_iter()
            .filter_map(|key| inner[key].as_str()),
    );
    (!parts.is_empty()).then(|| parts.join(": "))
}

/// The values of options, variables and arguments that are named as credentials.
fn collect_secrets<'a>(name: &str, value: &'a Value, found: &mut Vec<&'a str>) {
    match value {
        Value::String(text) => {
            let (name, text) = match text.split_once('=') {
                Some(flag) if text.starts_with('-') => flag,
                _ => (name, text.as_str()),
            };
            let is_long_enough = text.len() >= 5 && text != "false";
            if is_long_enough && found.len() < MAX_KNOWN_SECRETS && ENDS_AS_SECRET.is_match(name) {
                found.push(text);
            }
        }
        Value::Array(items) => {
            let mut flag = "";
            for item in items {
                collect_secrets(flag, item, found);
                flag = item.as_str().unwrap_or_default();
            }
        }
        Value::Object(members) => {
            for (key, member) in members {
                let variable = value["name"].as_str().filter(|_| key == "value");
                collect_secrets(variable.unwrap_or(key), member, found);
            }
        }
        _ => {}
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn a_planted_credential_is_hidden_and_the_start_of_the_message_stays() {
        for planted in [
            "jdbc:postgresql://app:hunter2@db:5432/orders",
            "https://app:a/b@hunter2@host/job.jar",
            "jdbc:oracle:thin:scott/hunter2@db:1521",
            "app:hunter2@db",
            "https://host/job.jar?sv=1&sig=hunter2",
            "jdbc:sqlserver://db;user=app;password=hunter2;encrypt=true",
            "password=two words hunter2",
            "PlainLoginModule required username=\"app\" password=\"a hunter2\";",
            "'sink.login' = 'hunter2'",
            "{\"apiKey\":\"hunter2\"}",
            "{\\\"token\\\":\\\"hunter2\\\"}",
            "s3.secret-key: hunter2",
            "AWS_SECRET_ACCESS_KEY=hunter2",
            "<password>hunter2</password>",
            "Authorization: Basic hunter2",
            "Bearer hunter2",
            "--password hunter2",
            "--client-secret hunter2",
            "the password is hunter2",
            "value 'hunter2' for key 'sink.login'",
            "IDENTIFIED BY 'hunter2'",
            "AKIAhunter2IOSFODNN7EXAMPLE",
            "wJalrXUtnFEMI/hunter2/bPxRfiCYEXAMPLEKEY",
            "eyJhbGciOi.hunter2.c2ln",
            "-----BEGIN RSA hunter2",
            "\nhunter2",
            &format!("{} app:hunter2{}@db", "a".repeat(19), "-".repeat(3000)),
        ] {
            let shown = scrub(&format!("Cannot use {planted}"));
            assert!(
                shown.starts_with("Cannot use") && !shown.contains("hunter2"),
                "{planted}: {shown}"
            );
        }
    }

    #[test]
    fn what_kubernetes_and_java_usually_say_is_shown_whole() {
        for message in [
            "secret \"db-password\" not found",
            "couldn't find key password in Secret team-a/db",
            "0/3 nodes are available: 3 Insufficient memory",
            "rpc error: code = NotFound desc = failed to pull and unpack image \"docker.io/library/flink:1.99\"",
            &format!(
                "Back-off pulling image \"example.org/flink@sha256:{}\"",
                "a1".repeat(32)
            ),
            "back-off 20s restarting failed container=flink-main-container pod=orders-7d9f8_team-a",
            "The node was low on resource: ephemeral-storage",
            "java.lang.NoClassDefFoundError: org/apache/kafka/common/serialization/ByteArrayDeserializer",
            "FlinkKafka011ProducerException: password authentication failed for user \"app\"",
            "java.io.FileNotFoundException: s3://state/orders/chk-12",
        ] {
            assert_eq!(scrub(message), message);
        }
    }

    #[test]
    fn a_message_is_one_short_line_that_cannot_move_a_cursor() {
        assert_eq!(scrub(&"é ".repeat(5000)).len(), MAX_SHOWN_BYTES);
        assert_eq!(scrub("a\u{1b}[2J\r\nb"), "a\\u{1b}[2J");
    }

    #[test]
    fn the_root_cause_is_the_innermost_and_has_no_stack_trace() {
        let trace = "Outer: failed\n\tat a.B.c(B.java:1)\nCaused by: Middle\nCaused by: Inner: no file\n\tat d.E";
        for error in [
            trace.to_owned(),
            json!({"type": "Inner", "message": "no file", "stackTrace": trace}).to_string(),
            json!({"type": "Outer", "throwableList": [{"type": "Middle"}, {"type": "Inner", "message": "no file"}]}).to_string(),
            json!({"type": "Outer", "throwableList": [{"type": "RestClientException", "message": trace}]}).to_string(),
            format!("{{\"cut\": {trace:?}"),
            "spark-submit failed:\nWARN x\nException in thread \"main\" Inner: no file\n\tat d.E".to_owned(),
        ] {
            assert_eq!(root_cause(&error, &Value::Null), "Inner: no file", "{error}");
        }
    }

    #[test]
    fn the_specs_own_credentials_are_hidden_wherever_they_stand() {
        let spec = json!({
            "flinkConfiguration": {"s3.secret-key": "alpha", "state.backend": "rocksdb"},
            "job": {"args": ["--db-password", "bravo", "--token=charlie"]},
            "env": [{"name": "DB_PASSWORD", "value": "delta"}],
        });
        let shown = root_cause("rocksdb rejects alpha bravo charlie delta", &spec);
        assert_eq!(shown, "rocksdb rejects <hidden> <hidden> <hidden> <hidden>");
    }
}
