//! Keeps credentials out of messages, Events and audit records.
//!
//! No list of patterns finds every credential. So a user's value is hidden unless its key or its shape is known
//! to be harmless.

use std::{borrow::Cow, sync::LazyLock};

use regex_lite::Regex;
use serde_json::Value;

use super::json;

pub const HIDDEN: &str = "<hidden>";
/// `lastReconciledSpec` is JSON in a string, and may hold an annotation that is JSON again.
pub const MAX_EMBEDDING: usize = 2;

/// A key with one of these hides even a number, and in a job's name they hide what follows.
const SECRET_WORDS: &[&str] = &[
    "pass",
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
/// At the end of one part of a dotted key: keys, variables, command lines, and free text that may quote any of them.
const SECRET_ENDINGS: &[&str] = &[
    "env",
    "envvars",
    "key",
    "keys",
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
/// A spec's fields and Flink's options whose value is one of a few words, a name or a path.
const HARMLESS_KEYS: &[&str] = &[
    "apiVersion",
    "deploymentName",
    "entryClass",
    "flinkVersion",
    "image",
    "imagePullPolicy",
    "initialSavepointPath",
    "jarURI",
    "job.state",
    "serviceAccount",
    "upgradeMode",
    "execution.checkpointing.dir",
    "execution.checkpointing.externalized-checkpoint-retention",
    "execution.checkpointing.mode",
    "execution.checkpointing.savepoint-dir",
    "execution.checkpointing.storage",
    "execution.runtime-mode",
    "high-availability",
    "high-availability.storageDir",
    "high-availability.type",
    "jobmanager.scheduler",
    "kubernetes.rest-service.exposed.type",
    "pipeline.jobvertex-parallelism-overrides",
    "restart-strategy",
    "restart-strategy.type",
    "scheduler-mode",
    "state.backend",
    "state.backend.type",
    "state.checkpoints.dir",
    "state.savepoints.dir",
];
/// Below these, a status holds copies of what users wrote.
const USER_SECTIONS: &[&str] = &["spec", "conf", "configuration", "properties", "config"];

/// A number, a size or a duration.
static QUANTITY: LazyLock<Regex> = LazyLock::new(|| {
    let unit = "[kmgtp]i?b?|b|(kibi|mebi|gibi|tebi)?bytes|[nu]?s|ms|h|d|(milli|micro|nano)(second)?s?|(sec|second|min|minute|hour|day)s?";
    Regex::new(&format!(
        r"(?i)^\s*[-+]?\d{{1,19}}(\.\d{{1,19}})?(e[-+]?\d{{1,2}})?\s*({unit})?\s*$"
    ))
    .expect("a valid pattern")
});

/// The value if it is harmless, else `<hidden>`. `key` is an option's name, or the path of a spec's field.
pub fn shown<'a>(key: &str, value: &'a str) -> &'a str {
    let is_boolean = ["", "true", "false"]
        .iter()
        .any(|word| value.eq_ignore_ascii_case(word));
    let is_harmless = is_boolean
        || (!is_sensitive(key)
            && ((is_harmless_key(key) && is_plain(value)) || QUANTITY.is_match(value)));
    if is_harmless { value } else { HIDDEN }
}

/// A job's name up to the first word that could be a credential. An SQL job's name can be its whole statement.
pub fn job_name(name: &str) -> Cow<'_, str> {
    let (mut end, mut follows_secret_word) = (0, false);
    for word in name.split_inclusive(' ') {
        let bare = word.trim_end_matches([' ', ':']);
        let looks_random =
            |part: &str| part.len() >= 20 && part.contains(|c: char| c.is_ascii_digit());
        if follows_secret_word
            || bare.contains([
                '=', ':', '@', '?', '&', ';', '%', '/', '+', '\'', '"', '{', '\n', '\t',
            ])
            || bare.split(['-', '_', '.']).any(looks_random)
        {
            return format!("{}{HIDDEN}", &name[..end]).into();
        }
        follows_secret_word = is_sensitive(bare);
        end += word.len();
    }
    name.into()
}

/// Whether everything under this key is hidden.
pub fn is_sensitive(key: &str) -> bool {
    let key = key.to_ascii_lowercase();
    SECRET_WORDS.iter().any(|word| key.contains(word))
        || key
            .split(['.', '[', ']'])
            .any(|part| SECRET_ENDINGS.iter().any(|ending| part.ends_with(ending)))
}

fn is_harmless_key(key: &str) -> bool {
    let key = key.trim_end_matches(']');
    // An option counts by its whole name: `sink.image` is the user's own.
    let option = key
        .split_once("flinkConfiguration")
        .map_or(key, |(_, option)| option.get(1..).unwrap_or_default());
    let field = key.rsplit_once("spec.").map_or(key, |(_, field)| field);
    let names = [option, field, field.strip_prefix("job.").unwrap_or(field)];
    field == "mode" || names.iter().any(|name| HARMLESS_KEYS.contains(name))
}

/// One word, path or URL, with no user, query or assignment in it.
fn is_plain(value: &str) -> bool {
    let value = value
        .split_once("@sha256:")
        .filter(|(_, digest)| digest.len() == 64)
        .map_or(value, |(image, _)| image);
    value
        .chars()
        .all(|c| c.is_ascii_alphanumeric() || "_-./:+,$".contains(c))
}

/// A copy of a status that is safe to show, with JSON in strings opened.
pub fn hide(status: Value) -> Value {
    hide_field("", status, 0)
}

/// The same for the value at `path`, which lies inside `embedding` strings of JSON.
pub fn hide_field(path: &str, value: Value, embedding: usize) -> Value {
    hide_below(&mut path.to_owned(), value, embedding, &mut {
        json::MAX_EMBEDDED_VALUES
    })
}

/// `budget` is how many more values may be taken out of strings.
fn hide_below(path: &mut String, value: Value, embedding: usize, budget: &mut usize) -> Value {
    match value {
        Value::Object(members) => {
            let member = |(key, value): (String, Value)| {
                // No harmless path is long, and a long one would be read again for each value below it.
                if (is_sensitive(&key) || path.len() + key.len() > 500) && !value.is_null() {
                    return (key, HIDDEN.into());
                }
                let parent = path.len();
                path.push_str(if parent == 0 { "" } else { "." });
                path.push_str(&key);
                let value = hide_below(path, value, embedding, budget);
                path.truncate(parent);
                (key, value)
            };
            members.into_iter().map(member).collect()
        }
        Value::Array(items) => items
            .into_iter()
            .map(|item| hide_below(path, item, embedding, budget))
            .collect(),
        Value::String(text) if text.trim_start().starts_with(['{', '[']) => {
            let left = budget
                .checked_sub(json::most_values_in(text.as_bytes()))
                .filter(|_| embedding < MAX_EMBEDDING);
            *budget = left.unwrap_or(*budget);
            match left.and_then(|_| serde_json::from_str(&text).ok()) {
                Some(embedded) => hide_below(path, embedded, embedding + 1, budget),
                None => HIDDEN.into(),
            }
        }
        Value::String(text) if embedding > 0 || is_user_section(path) => shown(path, &text).into(),
        Value::String(text) if path.ends_with("jobName") => job_name(&text).into(),
        // The operator's own fields: states, ids, times and paths.
        Value::String(text) if !is_plain(&text) => shown(path, &text).into(),
        other => other,
    }
}

fn is_user_section(path: &str) -> bool {
    let path = path.to_ascii_lowercase();
    path.split(['.', '['])
        .any(|part| USER_SECTIONS.iter().any(|section| part.ends_with(section)))
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn a_value_is_shown_only_if_its_key_or_its_shape_is_harmless() {
        let pinned = format!("flink@sha256:{}", "a".repeat(64));
        for (key, value, is_shown) in [
            ("taskmanager.numberOfTaskSlots", "2", true),
            ("my.buffer", "512 mb", true),
            ("taskManager.resource.memory", "1.5Gi", true),
            ("execution.checkpointing.interval", "10 min", true),
            ("security.delegation.tokens.enabled", "False", true),
            ("state.backend.type", "rocksdb", true),
            (
                "spec.flinkConfiguration[state.savepoints.dir]",
                "s3://bucket/savepoints",
                true,
            ),
            (
                "lastReconciledSpec.spec.flinkConfiguration.state.backend",
                "rocksdb",
                true,
            ),
            ("spec.job.upgradeMode", "last-state", true),
            ("job.state", "suspended", true),
            ("image", &pinned, true),
            ("sink.login", "hunter2", false),
            ("spec.flinkConfiguration.sink.image", "hunter2", false),
            ("db.password", "123456", false),
            ("db.pass", "123456", false),
            ("my.id", "12ab34cd", false),
            ("fs.azure.sas.data.account", "sv=2022&sig=hunter2", false),
            ("sink.host", "u:hunter2@host", false),
            ("sink.dsn", "user=u pass=hunter2", false),
            ("state.savepoints.dir", "s3://u:hunter2@bucket/x", false),
            ("spec.job.jarURI", "https://host/job.jar?sig=hunter2", false),
        ] {
            assert_eq!(
                shown(key, value),
                if is_shown { value } else { HIDDEN },
                "{key}: {value}"
            );
        }
    }

    #[test]
    fn a_job_name_ends_where_it_could_hold_a_credential() {
        for (name, expected) in [
            ("orders", "orders"),
            ("auth-events", "auth-events"),
            (
                "Source: Kafka -> Sink: orders",
                "Source: Kafka -> Sink: orders",
            ),
            (
                "insert-into_default_catalog.default_database.sink",
                "insert-into_default_catalog.default_database.sink",
            ),
            ("sync jdbc:mysql://u:hunter2@host", "sync <hidden>"),
            ("sync u:hunter2@host daily", "sync <hidden>"),
            ("sync pass=hunter2", "sync <hidden>"),
            ("sync password hunter2", "sync password <hidden>"),
            ("sync token: hunter2", "sync token: <hidden>"),
            (
                "CREATE TABLE t WITH ('login' = 'hunter2')",
                "CREATE TABLE t WITH <hidden>",
            ),
            ("copy AKIAIOSFODNN7EXAMPLE", "copy <hidden>"),
        ] {
            assert_eq!(job_name(name), expected);
        }
    }

    #[test]
    fn a_status_keeps_the_operators_fields_and_hides_the_users() {
        let spec = json!({"spec": {"image": "flink:1.20", "flinkConfiguration": {"sink": {"login": "hunter2", "batch": "5"}}}});
        let status = json!({
            "jobStatus": {"state": "RUNNING", "jobName": "copy u:hunter2@host"},
            "sparkConf": {"spark.login": "hunter2"},
            "endpoint": "u:hunter2@host",
            "lastReconciledSpec": spec.to_string(),
        });

        let expected = json!({
            "jobStatus": {"state": "RUNNING", "jobName": "copy <hidden>"},
            "sparkConf": {"spark.login": HIDDEN},
            "endpoint": HIDDEN,
            "lastReconciledSpec": {"spec": {"image": "flink:1.20", "flinkConfiguration": {"sink": {"login": HIDDEN, "batch": "5"}}}},
        });
        assert_eq!(hide(status), expected);
    }

    #[test]
    fn strings_are_opened_only_while_all_their_values_stay_within_the_limit() {
        let numbers = json!(vec![0; json::MAX_EMBEDDED_VALUES * 2 / 5]);

        let hidden = hide(json!(vec![numbers.to_string(); 3]));

        assert_eq!(hidden, json!([numbers, numbers, HIDDEN]));
    }
}
