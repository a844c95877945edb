//! What holds for any spec.

use super::*;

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
        let message = sized(random.u32(..500)).message();
        let (_, offer) = message.split_once("use at least ").expect(&message);
        let least = offer.trim_end_matches("m [memory-sum]").parse().unwrap();
        assert!(
            !sized(least).refuses() && sized(least - 1).refuses(),
            "{keys}: {message}"
        );
    }
}
