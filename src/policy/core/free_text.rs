//! Other programs' error texts.
//!
//! No pattern finds every credential in one. So only a caller who can read the object anyway is shown its words:
//! whatever weir stores or logs gets `class_and_reading`.

use std::sync::LazyLock;

use regex_lite::Regex;
use serde_json::Value;

use super::{json::Node, secrets::HIDDEN, text};

const MAX_SHOWN_BYTES: usize = 300;
const SECRET_NAME: &str = r"(?:pass|pwd|secret|token|credential|jaas|user.?info|auth|sig(?:nature)?\b|(?:api|access|private|account|[._-])key)";

fn pattern(text: &str) -> Regex {
    Regex::new(text).expect("a valid pattern")
}

/// A name that only says where a credential is, or what sort, is none.
static NAMES: LazyLock<[Regex; 2]> = LazyLock::new(|| {
    [
        SECRET_NAME,
        "(name|ref|file|path|provider|mechanism|type|class|enabled|interval|timeout)$",
    ]
    .map(|it| pattern(&format!("(?i){it}")))
});
/// The password of a URL or of Oracle's `user/password@`, and the value of an assignment or a flag.
static INSIDE: LazyLock<Regex> = LazyLock::new(|| {
    pattern(&format!(
        r#"(?i)://(?:[^\s:/@]*:(\S+)|([^\s/]+))@|:\w+/([^\s/]+)@[^s]|(?:{SECRET_NAME}[\w.-]*["']?\s*(?:=|: ?["'])|(?:^|\s)--?[\w.-]*{SECRET_NAME}[\w.-]* |bearer )\s*(?:"([^"]+)"|'([^']+)'|([^\s"';&,)]+))"#
    ))
});
/// A wrapper's message starts with the class of what it wraps.
static CLASSES: LazyLock<Regex> = LazyLock::new(|| {
    pattern(
        r"^(?:((?:[a-z]\w{0,30}\.){0,12}[A-Z][A-Za-z0-9$]{0,60}(?:Exception|Error|Throwable))(?:: |$))+",
    )
});

/// What weir makes of an error that has one of these words.
const READINGS: &[(&str, &[&str])] = &[
    (
        REJECTED,
        &["ValidationException", "IllegalConfigurationException"],
    ),
    ("it ran out of memory", &["OutOfMemoryError", "OOMKilled"]),
    (
        "its jar lacks a class",
        &["ClassNotFound", "NoClassDefFound", "NoSuchMethod"],
    ),
    (
        "its state could not be restored",
        &["HA metadata", "Cannot map checkpoint", "StateMigration"],
    ),
    ("a quota is used up", &["exceeded quota"]),
    (
        "a login or a permission was refused",
        &[
            "Login failed",
            "uthentication",
            "orbidden",
            "AccessDenied",
            "Access Denied",
        ],
    ),
    ("a file is missing", &["FileNotFound", "NoSuchFile"]),
    (
        "a server could not be reached",
        &["ConnectException", "UnknownHost", "TimeoutException"],
    ),
];
const REJECTED: &str = "the operator rejects its spec";

/// The class of the innermost exception, and what weir makes of it. It has no word of the application's.
pub fn class_and_reading(error: &str) -> String {
    let cause = innermost(error);
    let classes = CLASSES.captures(first_line(&cause));
    let class = classes.as_ref().map_or("an error", |found| &found[1]);
    match reading(&cause) {
        Some(reading) => format!("{class} ({reading})"),
        None => class.to_owned(),
    }
}

pub fn rejects_spec(error: &str) -> bool {
    reading(&innermost(error)) == Some(REJECTED)
}

fn reading(cause: &str) -> Option<&'static str> {
    let line = first_line(cause);
    let found = READINGS
        .iter()
        .find(|(_, signs)| signs.iter().any(|sign| line.contains(sign)));
    Some(found?.0)
}

/// The innermost cause on one short line, less the credentials that `spec` holds or that it names itself.
pub fn root_cause(error: &str, spec: Node) -> String {
    let mut cause = innermost(error);
    let mut secrets = Vec::from_iter(secrets_inside(first_line(&cause)));
    collect_secrets("", &spec.to_value(), &mut secrets);
    secrets.sort_by_key(|secret| std::cmp::Reverse(secret.len()));
    for secret in secrets
        .iter()
        .filter(|secret| secret.len() >= 4 && !["true", "false"].contains(&secret.as_str()))
    {
        cause = cause.replace(secret, "\0");
    }
    let line = first_line(&cause).replace('\0', HIDDEN);
    let line = text::printable(line.trim_end_matches([' ', '.', ':']));
    if line.len() <= MAX_SHOWN_BYTES {
        return line.into_owned();
    }
    // A client says at length what it tried, and only then why that failed.
    let start = text::shorten(&line, MAX_SHOWN_BYTES / 4);
    let end = line.ceil_char_boundary(line.len() + start.len() - MAX_SHOWN_BYTES);
    format!("{start}{}", &line[end..])
}

/// Takes a stack trace, or the Flink operator's JSON.
fn innermost(error: &str) -> String {
    let outer: Value = serde_json::from_str(error).unwrap_or_default();
    let inner = outer["throwableList"]
        .as_array()
        .and_then(|causes| causes.last());
    let parts = ["type", "message"].map(|key| inner.unwrap_or(&outer)[key].as_str());
    let joined = Vec::from_iter(parts.into_iter().flatten()).join(": ");
    let trace = if joined.is_empty() { error } else { &joined };
    let markers = ["Caused by: ", "Exception in thread \"main\" "];
    let after = |trace, marker| str::rsplit(trace, marker).next().unwrap_or_default();
    markers
        .into_iter()
        .fold(trace, after)
        .trim_start()
        .to_owned()
}

/// A trace that was quoted in JSON has its line ends escaped, and Kubernetes' Java client says everything twice.
fn first_line(cause: &str) -> &str {
    let ends = [
        "\n",
        "\r",
        "\\n",
        "\tat ",
        "\"stackTrace\"",
        " Received status: ",
    ];
    let end = ends.iter().filter_map(|end| cause.find(end)).min();
    &cause[..end.unwrap_or(cause.len())]
}

fn secrets_inside(text: &str) -> impl Iterator<Item = String> {
    INSIDE
        .captures_iter(text)
        .filter_map(|found| Some(found.iter().skip(1).flatten().next()?.as_str().to_owned()))
}

fn collect_secrets(name: &str, value: &Value, found: &mut Vec<String>) {
    let is_secret = || NAMES[0].is_match(name) && !NAMES[1].is_match(name);
    match value {
        Value::String(text) => {
            found.extend(secrets_inside(text));
            found.extend(is_secret().then(|| text.trim().to_owned()));
        }
        Value::Number(number) if is_secret() => found.push(number.to_string()),
        Value::Array(items) => {
            let mut flag = name;
            for item in items {
                collect_secrets(flag, item, found);
                flag = item
                    .as_str()
                    .filter(|it| it.starts_with('-') && !it.contains('='))
                    .unwrap_or(name);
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
    use crate::policy::engine::judge::sample::node;
    use serde_json::json;

    use super::*;

    #[test]
    fn what_is_stored_has_the_class_and_a_reading_and_no_word_of_the_application() {
        let thrown = |class: &str, message: &str| {
            json!({"type": "Outer", "throwableList": [{"type": class, "message": message}]})
                .to_string()
        };
        for (error, expected) in [
            (thrown("java.sql.SQLException", "Login failed with hunter2"), "java.sql.SQLException (a login or a permission was refused)"),
            (thrown("a.SerializedThrowable", "java.io.IOException: 6f1c-hunter2"), "java.io.IOException"),
            (thrown("hunter2", "hunter2"), "an error"),
            ("driver failed: hunter2.MyError: x".into(), "an error"),
            ("submit failed:\nException in thread \"main\" java.io.FileNotFoundException: hunter2\n\tat a.B".into(), "java.io.FileNotFoundException (a file is missing)"),
            ("driver container failed with ExitCode: 137, Reason: OOMKilled".into(), "an error (it ran out of memory)"),
        ] {
            assert_eq!(class_and_reading(&error), expected);
        }
    }

    #[test]
    fn a_credential_anywhere_inside_a_value_of_the_spec_is_hidden() {
        for spec in [
            json!({"s3.secret-key": "hunter2"}),
            json!({"s3": {"access-key": "hunter2"}}),
            json!({"sasl.jaas.config": "PlainLoginModule required username=\"app\" password=\"hunter2\";"}),
            json!({"url": "jdbc:postgresql://app:hunter2@db:5432/orders"}),
            json!({"url": "jdbc:sqlserver://db;user=app;password=hunter2;encrypt=true"}),
            json!({"url": "jdbc:oracle:thin:scott/hunter2@db:1521"}),
            json!({"jarURI": "https://host/job.jar?sv=1&sig=hunter2"}),
            json!({"jarURI": "https://hunter2@host/job.jar"}),
            json!({"env.java.opts": "-Xmx1g -Ddb.password=hunter2"}),
            json!({"sql": "WITH ('password' = 'hunter2')"}),
            json!({"json": "{\"apiKey\": \"hunter2\"}"}),
            json!({"command": "run --db-password hunter2 --fast"}),
            json!({"args": ["--db-password", "hunter2"]}),
            json!({"args": ["--token=hunter2", "with"]}),
            json!({"env": [{"name": "DB_PASSWORD_PROD", "value": "hunter2"}]}),
        ] {
            assert_eq!(
                root_cause("Login failed with hunter2", node(&spec)),
                "Login failed with <hidden>",
                "{spec}"
            );
        }
    }

    #[test]
    fn what_kubernetes_and_java_usually_say_is_shown_whole() {
        let spec = json!({"secretName": "db-password", "secretKeyRef": {"name": "db-password", "key": "password"}});
        for message in [
            "secret \"db-password\" not found",
            "couldn't find key password in Secret team-a/db",
            "exceeded quota: compute, requested: limits.memory=2Gi, used: limits.memory=7Gi",
            &format!(
                "Back-off pulling image \"example.org:5000/flink@sha256:{}\"",
                "a1".repeat(32)
            ),
            "FlinkKafka011ProducerException: password authentication failed for user \"app\"",
        ] {
            assert_eq!(root_cause(message, node(&spec)), message);
        }
    }

    #[test]
    fn a_long_message_keeps_its_reason_on_one_line_that_cannot_move_a_cursor() {
        let error = format!(
            "ClientException: Failure executing {}: exceeded quota. Received status: Status(code=403)",
            "é ".repeat(500)
        );
        let shown = root_cause(&error, Node::MISSING);
        assert!(
            shown.starts_with("ClientException")
                && shown.ends_with(": exceeded quota")
                && shown.len() <= MAX_SHOWN_BYTES,
            "{shown}"
        );
        assert_eq!(root_cause("a\u{1b}[2J\r\nb", Node::MISSING), "a\\u{1b}[2J");
    }

    #[test]
    fn the_root_cause_is_the_innermost_and_has_no_stack_trace() {
        let trace = "Outer: failed\n\tat a.B.c(B.java:1)\nCaused by: Middle\nCaused by: Inner: no file\n\tat d.E";
        for error in [
            trace.to_owned(),
            json!({"type": "Inner", "message": "no file", "stackTrace": trace}).to_string(),
            json!({"type": "Outer", "throwableList": [{"type": "RestClientException", "message": trace}]}).to_string(),
            format!("{{\"cut\": {trace:?}"),
        ] {
            assert_eq!(root_cause(&error, Node::MISSING), "Inner: no file", "{error}");
        }
    }
}
