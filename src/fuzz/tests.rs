use fastrand::Rng;
use serde_json::{Value, json};
use weir_lab::fixtures::{FLINK_OPERATOR, application};

use crate::fuzz;
use crate::policy::core::{Facts, Phase, Verdict};
use crate::policy::engine::judge::sample::{decide, deployed, merged, review};

/// One review for each thing that a rule can say about a pair of objects.
fn reviews(old: &Value, new: &Value) -> Vec<Value> {
    let at = |object: &Value, generation: u64| {
        deployed(&merged(
            object,
            json!({"metadata": {"generation": generation, "resourceVersion": generation.to_string()}}),
        ))
    };
    let (stored, stale) = (at(old, 3), at(new, 2));
    let status_write = |sent: &Value, user: &str| {
        merged(
            &review(&stored, sent),
            json!({"request": {"subResource": "status", "userInfo": {"username": user}}}),
        )
    };
    let wiped = merged(&stale, json!({"status": {"reconciliationStatus": null}}));
    let repeat = merged(&stored, json!({"metadata": {"resourceVersion": "2"}}));
    vec![
        status_write(&stale, "ci"),
        status_write(&stale, FLINK_OPERATOR),
        status_write(&wiped, FLINK_OPERATOR),
        status_write(&repeat, FLINK_OPERATOR),
        review(&Value::Null, new),
        review(&stored, &stale),
        review(
            &merged(&stored, json!({"status": null, "spec": {"job": null}})),
            &Value::Null,
        ),
    ]
}

/// The value as another program might spell it, now and then with a field spoiled.
fn respell(value: &Value, random: &mut Rng) -> String {
    const ODD: [&str; 9] = [
        "null",
        "0",
        "-0",
        "1e2",
        "18446744073709551616",
        "-9223372036854775809",
        "{}",
        "[]",
        "\"\"",
    ];
    let quoted = |text: &str, random: &mut Rng| {
        let letter = |c: char| {
            if c.is_ascii() && (random.u8(..12) == 0 || matches!(c, '"' | '\\' | '\n')) {
                format!("\\u{:04x}", c as u32)
            } else {
                c.into()
            }
        };
        format!("\"{}\"", text.chars().map(letter).collect::<String>())
    };
    match value {
        _ if random.u8(..120) == 0 => ODD[random.usize(..ODD.len())].to_owned(),
        Value::Object(members) => {
            let mut spelled = Vec::new();
            for (key, member) in members {
                if random.u8(..10) == 0 {
                    spelled.push(format!(
                        "{}:{}",
                        quoted(key, random),
                        ODD[random.usize(..ODD.len())]
                    ));
                }
                spelled.push(format!(
                    "{} :\n{}",
                    quoted(key, random),
                    respell(member, random)
                ));
            }
            format!("{{{}}}", spelled.join(","))
        }
        Value::String(text) if random.bool() => quoted(text, random),
        other => other.to_string(),
    }
}

#[test]
fn the_scan_and_a_plain_parse_give_the_same_verdict_however_a_review_is_spelled() {
    let old = application("data", "orders");
    let arguments =
        json!({"kubernetes.jobmanager.entrypoint.args": "-Djobmanager.scheduler=adaptive"});
    let reviews = reviews(
        &old,
        &merged(
            &old,
            json!({"spec": {"image": "next", "flinkConfiguration": arguments}}),
        ),
    );
    let mut random = Rng::with_seed(33108);
    for _ in 0..60 {
        for review in &reviews {
            let mut bytes = respell(review, &mut random).into_bytes();
            fuzz::review(&bytes);
            let at = random.usize(..bytes.len());
            bytes[at] = random.u8(..);
            fuzz::review(&bytes);
            fuzz::review(&bytes[..at]);
        }
        let statuses = &reviews[0]["request"];
        fuzz::difference(
            respell(
                &json!({"stored": statuses["oldObject"], "sent": statuses["object"]}),
                &mut random,
            )
            .as_bytes(),
        );
    }
}

#[test]
fn no_arguments_make_a_last_option_read_as_something_else() {
    let words = [
        "-D",
        "-Djobmanager.scheduler=",
        "jobmanager.scheduler=adaptive",
        "a=b",
        "'",
        "\"",
        "\\",
        " ",
        " ",
        "$X",
        ";",
        "\n",
        "#",
    ];
    let mut random = Rng::with_seed(39370);
    for _ in 0..5000 {
        let arguments: String = (0..random.usize(..8))
            .map(|_| words[random.usize(..words.len())])
            .collect();
        fuzz::entrypoint_args(arguments.as_bytes());
    }
}

/// The places where people really keep credentials in a spec.
fn hiding_places(secret: &str) -> Vec<Value> {
    let configuration = [
        json!({"s3.secret-key": secret}),
        json!({"s3": {"access": {"key": secret}}}),
        json!({"fs.azure.account.key.store.blob.core.windows.net": secret}),
        json!({"security.ssl.rest.Keystore-PASSWORD": secret}),
        json!({"metrics.reporter.dd.apikey": secret}),
        json!({"kafka.sasl.jaas.config": format!("Plain required username=\"app\" pw=\"{secret}\";")}),
        json!({"env.java.opts.all": format!("-Ddb={secret}")}),
        json!({"containerized.master.env.DB": secret}),
        json!({"kubernetes.jobmanager.entrypoint.args": format!("-Djobmanager.scheduler=adaptive -Ddb={secret}")}),
        json!({"sink.url": format!("jdbc:postgresql://db/orders?user=app&pw={secret}")}),
        json!({"sink.url": format!("jdbc:oracle:thin:app/{secret}@db:1521:orders")}),
        json!({"sink.url": format!("amqp://app:{secret}@broker/orders")}),
        json!({"sink.properties": format!("user=app,password={secret}")}),
        json!({"sink.settings": json!({"login": {"token": secret}}).to_string()}),
        json!({"sink.settings": format!("{{\"login\": \"{secret}\"")}),
    ];
    let container = |container: Value| json!({"podTemplate": {"spec": {"containers": [merged(&json!({"name": "flink-main-container"}), container)]}}});
    let elsewhere = [
        json!({"job": {"args": ["--db", secret]}}),
        json!({"job": {"jarURI": format!("https://jars.example/job.jar?sig={secret}")}}),
        json!({"logConfiguration": {"log4j.properties": format!("level = INFO\nhec = {secret}")}}),
        container(
            json!({"env": [{"name": "FLINK_PROPERTIES", "value": format!("jobmanager.scheduler: adaptive {secret}")}]}),
        ),
        container(json!({"command": ["start", secret]})),
        container(
            json!({"livenessProbe": {"httpGet": {"httpHeaders": [{"name": "X", "value": secret}]}}}),
        ),
        json!({"jobManager": container(json!({"env": [{"name": "DB", "value": secret}]}))}),
    ];
    configuration
        .into_iter()
        .map(|keys| json!({"flinkConfiguration": keys}))
        .chain(elsewhere)
        .collect()
}

#[test]
fn secrets_planted_in_specs_reach_no_output() {
    let mut random = Rng::with_seed(53706);
    let mut explained = 0;
    for _ in 0..120 {
        let [old, new] = [(); 2].map(|()| {
            let mut places = hiding_places(&format!("hunter{}", random.u32(..)));
            random.shuffle(&mut places);
            places
                .into_iter()
                .take(random.usize(..6))
                .fold(application("data", "orders"), |object, spec| {
                    merged(&object, json!({"spec": spec}))
                })
        });
        for review in reviews(&old, &new) {
            let review = merged(
                &review,
                json!({"request": {"oldObject": {"status": {"error": "no login with hunter0"}}}}),
            );
            for phase in [Phase::Mutating, Phase::Validating] {
                let decision = decide(phase, &review, "", &Facts::default());
                // This is all that a reply, an audit record or an Event is made from.
                let output = format!("{decision:?}");
                assert!(!output.contains("hunter"), "{output}");
                explained += usize::from(
                    decision.verdict == Verdict::Refused && output.contains("<hidden>"),
                );
            }
        }
    }
    assert!(
        explained > 100,
        "only {explained} refusals had anything to hide"
    );
}

#[test]
fn no_text_in_a_spec_or_in_the_defaults_breaks_the_rule() {
    let pieces = [
        "0",
        "1",
        "9",
        "512",
        ".",
        "-",
        "+",
        "e",
        "m",
        "g",
        "Gi",
        "t",
        "s",
        "PT",
        "µ",
        "é",
        " ",
        "\n",
        "\u{1b}",
        ":",
        ";",
        ",",
        "/",
        "//",
        "[",
        "]",
        "%",
        "@",
        "#",
        "&&",
        "* ",
        "? ",
        "'",
        "{",
        "-Xmx",
        "-Xms",
        "-XX:",
        "flink:",
        "file:",
        "1e-45",
        "0.99999994",
        "9223372036854775807",
        "8388607t",
        "99999999999999999999999999999999999999999",
    ];
    let mut random = fastrand::Rng::with_seed(13);
    for _ in 0..150 {
        let mut value = || {
            String::from_iter((0..random.usize(1..5)).map(|_| pieces[random.usize(..pieces.len())]))
        };
        let values = Vec::from_iter((0..64).map(|_| value()));
        fuzz::spec_values(values.join("\0").as_bytes());
        fuzz::operator_defaults(values[..8].join(": ").as_bytes());
        fuzz::free_text(values[..8].join("\0").as_bytes());
        values
            .iter()
            .for_each(|value| fuzz::option_values(value.as_bytes()));
    }
}
