//! What holds for any spec.

use super::*;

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
        crate::fuzz::spec_values(values.join("\0").as_bytes());
        crate::fuzz::operator_defaults(values[..8].join(": ").as_bytes());
        crate::fuzz::free_text(values[..8].join("\0").as_bytes());
        values
            .iter()
            .for_each(|value| crate::fuzz::option_values(value.as_bytes()));
    }
}

#[test]
fn the_size_that_a_refusal_offers_is_the_least_that_is_admitted() {
    let (operator, mut random) = (operator("1.15.0", ""), fastrand::Rng::with_seed(13));
    for _ in 0..100 {
        let keys = json!({
            "managed.fraction": random.u32(..80) as f64 / 100.0,
            "jvm-metaspace.size": format!("{}m", random.u32(64..999)),
            "task.off-heap.size": format!("{}m", random.u32(..999)),
        });
        let sized = |mebibytes: u32| {
            let resource = json!({"memory": format!("{mebibytes}m")});
            let patch = json!({"taskManager": {"resource": resource}, "flinkConfiguration": {"taskmanager.memory": keys}});
            create(&operator, &application(patch))
        };
        let message = sized(random.u32(..500)).message;
        let (_, offer) = message.split_once("use at least ").expect(&message);
        let least = offer.trim_end_matches('m').parse().unwrap();
        assert!(
            !sized(least).refuses() && sized(least - 1).refuses(),
            "{keys}: {message}"
        );
    }
}
