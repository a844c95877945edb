//! The parsers behind `invalid-spec`, `state-loss` and the findings.

use serde_json::json;

use super::judge;
use crate::policy::core::{Json, Phase, free_text, review::API_VERSION, text};
use crate::policy::engine::config::Config;
use crate::policy::flink::{
    Operator, Version,
    model::{
        jvm::JvmFlags,
        options, periods,
        uri::{self, Uri},
        values,
    },
};

/// A size or a duration that can be read has the same meaning in its smallest unit, and the last `-Xmx` wins.
pub fn option_values(bytes: &[u8]) {
    let text = &*String::from_utf8_lossy(bytes);
    if let Some(size) = values::memory_size(text) {
        assert_eq!(values::resource_memory(text), Some(size));
    }
    if let Some(size) = values::resource_memory(text) {
        assert_eq!(values::memory_size(&format!(" {size} Bytes")), Some(size));
    }
    if let Some(length) = values::duration(text) {
        assert_eq!(
            values::duration(&format!("{}ns", length.as_nanos())),
            Some(length)
        );
    }
    let heap = JvmFlags::read([("first", text), ("last", "-Xmx3k")]).max_heap();
    assert_eq!(heap, Some((3072, "last")));
    if let Some(known) = options::near_miss(text) {
        assert!(options::Type::of(known).is_some() && options::Type::of(text).is_none());
    }
    // Of these, only that they end without a panic.
    std::hint::black_box((
        values::number(text),
        values::is_quantity(text),
        values::may_be_map(text),
        periods::may_be_valid(text),
        Uri::parse(text)
            .and_then(|uri| uri.host)
            .map(uri::is_restricted),
        uri::is_ingress_url(text, "orders", "data"),
    ));
}

/// Either file of the operator's ConfigMap is refused as a whole, or has a value for each key that it lists.
pub fn operator_defaults(bytes: &[u8]) {
    let text = String::from_utf8_lossy(bytes);
    for file in ["flink-conf.yaml", "config.yaml"] {
        let Ok(operator) = Operator::default().with_config_map(&json!({"data": {file: text}}))
        else {
            assert_eq!(file, "config.yaml", "any text is a legacy file");
            continue;
        };
        let (defaults, flink) = (operator.defaults_in("data"), Some(Version(1, 20)));
        for key in defaults.keys(flink).take(100) {
            assert!(defaults.get(key, flink).is_some(), "{key:?}");
        }
    }
}

/// Any error text becomes one short and printable line, without a credential that the spec holds.
pub fn free_text(bytes: &[u8]) {
    let (text, secret) = (String::from_utf8_lossy(bytes), "tr0ub4dor");
    let spec = json!({"flinkConfiguration": {"db.password": secret}});
    let cause = free_text::root_cause(&text.replace('\0', secret), Json::of(&spec).node());
    assert!(
        cause.len() <= 300 && text::printable(&cause) == cause && !cause.contains(secret),
        "{cause}"
    );
}

/// Any text, as any value in a spec or as the operator's defaults, gets a verdict in short and printable lines.
pub fn spec_values(bytes: &[u8]) {
    let text = String::from_utf8_lossy(bytes);
    let values = Vec::from_iter(text.split('\0'));
    let mut values = values.iter().cycle();
    let mut next = || values.next().copied().unwrap_or_default();
    let keys = [
        "env.java.opts.all",
        "execution.checkpointing.interval",
        "job.autoscaler.excluded.periods",
        "jobmanager.memory.heap.size",
        "jobmanager.memory.jvm-overhead.fraction",
        "kubernetes.jobmanager.labels",
        "taskmanager.memory.flink.size",
        "taskmanager.memory.network.fraction",
        next(),
    ];
    for key in keys {
        let (own, default) = (next(), next());
        let resource = json!({"resource": {"memory": next(), "ephemeralStorage": next()}});
        let spec = json!({
            "flinkVersion": "v2_0", "image": next(), "ingress": {"template": next()}, "job": {"jarURI": next()},
            "jobManager": {"resource": {"memory": "2g"}}, "taskManager": resource,
            "flinkConfiguration": {"job.autoscaler.enabled": true, key: own},
        });
        let request = json!({
            "uid": "u", "operation": "CREATE", "kind": {"kind": "FlinkDeployment"}, "object": {"spec": spec},
            "resource": {"group": "flink.apache.org", "resource": "flinkdeployments"},
        });
        let review =
            json!({"apiVersion": API_VERSION, "kind": "AdmissionReview", "request": request});
        let defaults = format!("{key}: {default}");
        let config_map = json!({
            "metadata": {"labels": {"app.kubernetes.io/version": "1.15.0"}},
            "data": {"flink-conf.yaml": defaults, "config.yaml": defaults},
        });
        let mut config = Config::default();
        if let Ok(operator) = config.flink_operator.with_config_map(&config_map) {
            config.flink_operator = operator;
        }
        let judgement = judge(Phase::Validating, Json::of(&review).node(), &config);
        assert!(
            judgement.is_some_and(|it| it.gravest().refuses()),
            "it has no serviceAccount"
        );
    }
}
