//! Copies stored objects inside etcd. Through the API server, a large cluster would take ten minutes to create.

use base64::prelude::{BASE64_STANDARD, Engine};
use serde_json::{Value, json};
use weir_lab::{ControlPlane, Http, eventually, text};

/// Within etcd's limits on one transaction.
const AT_ONCE: usize = 100;

/// Stores `count` copies of `original`. Each has every `from` replaced with what `to` gives for its number.
pub fn copy(
    plane: &ControlPlane,
    original: &Value,
    from: &str,
    to: impl Fn(usize) -> String,
    count: usize,
) {
    let etcd = Http::new(&url(plane));
    let mut original = original.clone();
    original["metadata"]["resourceVersion"].take();
    let folder = match text(&original, "/kind") {
        "Pod" => "pods".to_owned(),
        kind => format!("flink.apache.org/{}s", kind.to_lowercase()),
    };
    let [namespace, name, uid] =
        ["namespace", "name", "uid"].map(|key| text(&original["metadata"][key], ""));
    let (key, json) = (
        format!("/registry/{folder}/{namespace}/{name}"),
        original.to_string(),
    );
    let put = |&number: &usize| {
        let own_uid = format!("{}{number:012}", &uid[..24]);
        let [key, value] = [&key, &json].map(|text| {
            BASE64_STANDARD.encode(text.replace(from, &to(number)).replace(uid, &own_uid))
        });
        json!({"requestPut": {"key": key, "value": value}})
    };
    for numbers in Vec::from_iter(0..count).chunks(AT_ONCE) {
        let puts = json!({"success": Vec::from_iter(numbers.iter().map(put))}).to_string();
        etcd.send("POST", "/v3/kv/txn", "application/json", puts.as_bytes())
            .ok();
    }
    let last: Value = json.replace(from, &to(count - 1)).parse().expect("JSON");
    eventually("the API server's cache has the copies", || {
        plane.admin().query("resourceVersion=0").get(&last).is_ok()
    });
}

fn url(plane: &ControlPlane) -> String {
    let arguments = std::fs::read_to_string(format!("/proc/{}/cmdline", plane.api_server().pid()));
    let arguments = arguments.expect("the API server's arguments");
    let url = arguments
        .split('\0')
        .find_map(|it| it.strip_prefix("--etcd-servers="));
    url.expect("the address of etcd").to_owned()
}
