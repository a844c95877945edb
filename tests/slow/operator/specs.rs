//! `invalid-spec` against what the real operator does with the same specs.

use fastrand::Rng;
use serde_json::{Value, json};
use weir_lab::*;

use super::stage::Stage;

/// A merge patch for a sound application's spec. About half of them break it.
fn change(random: &mut Rng) -> Value {
    let size = json!(format!("{}m", random.u32(500..1500)));
    let part = json!(format!("{}m", random.u32(0..600)));
    let fraction = json!(format!("0.{}", random.u32(0..7)));
    let kind = random.usize(..15);
    let mut any = |values: &[&str]| json!(values[random.usize(..values.len())]);
    let key =
        |key: Value, value: Value| json!({"flinkConfiguration": {key.as_str().unwrap(): value}});
    let memory = |name: Value| json!(format!("taskmanager.memory.{}", name.as_str().unwrap()));
    match kind {
        0 => json!({"taskManager": {"resource": {"memory": size}}}),
        1 => {
            json!({"jobManager": {"resource": {"memory": any(&["576m", "577m", "1Gi", "1.5Gi", "2048", "2e9"])}}})
        }
        2 => key(
            memory(any(&[
                "task.heap.size",
                "managed.size",
                "network.min",
                "jvm-metaspace.size",
            ])),
            part,
        ),
        3 => key(
            memory(any(&[
                "managed.fraction",
                "network.fraction",
                "jvm-overhead.fraction",
            ])),
            fraction,
        ),
        4 => key(
            any(&[
                "jobmanager.memory.heap.size",
                "jobmanager.memory.flink.size",
            ]),
            part,
        ),
        5 => {
            json!({"job": {"upgradeMode": any(&["savepoint", "last-state"])}, "flinkConfiguration": {
                any(&["state.checkpoints.dir", "execution.checkpointing.dir"]).as_str().unwrap(): "file:///state",
                "state.savepoints.dir": any(&["file:///state", "file:///state", ""]),
            }})
        }
        6 => {
            json!({"job": {"jarURI": any(&["local:///a%20b.jar", "local:///a b.jar", "/a.jar", "s3://b/a.jar"])}})
        }
        7 => json!({"imagePullPolicy": any(&["Always", "always", "Never", ""])}),
        8 => {
            json!({"jobManager": {"resource": {"ephemeralStorage": any(&["1Gi", "1g", "500M", "1 Gi"])}}})
        }
        9 => key(
            "taskmanager.numberOfTaskSlots".into(),
            any(&["0", "4", "+4", "four"]),
        ),
        10 => key(
            "kubernetes.jobmanager.cpu.limit-factor".into(),
            any(&["0.5", "2", "1.5", "x"]),
        ),
        11 => key(
            "kubernetes.jobmanager.labels".into(),
            any(&["a:b", "a=b", "a:b,c:d", "a:b,c"]),
        ),
        12 => key(
            any(&[
                "kubernetes.operator.deployment.rollback.enabled",
                "job.autoscaler.enabled",
            ]),
            any(&["true", "FALSE", "no"]),
        ),
        13 => {
            json!({"flinkConfiguration": {"job.autoscaler.enabled": "true", "job.autoscaler.target.utilization": any(&["0.6", "2", "-1"])}})
        }
        _ => json!({"mode": "standalone"}),
    }
}

/// Each case of the fixture for pod templates, as a merge patch of an application's spec, and whether it is sound.
fn pod_templates() -> Vec<(Value, bool)> {
    let [bases, fixture] = [
        include_str!("../../fixtures/flink/bases.yaml"),
        include_str!("../../fixtures/flink/pods.yaml"),
    ]
    .map(|text| yaml_documents(text).remove(0));
    let mut patches = Vec::new();
    for (id, cases) in fixture.as_object().unwrap() {
        for case in cases.as_array().unwrap() {
            let mut patch = json!({"spec": {}});
            for part in [&bases[case["base"].as_str().unwrap_or_default()], case] {
                if part.is_object() {
                    json_patch::merge(&mut patch, part);
                }
            }
            patches.push((patch["spec"].take(), id == "sound"));
        }
    }
    patches
}

#[test]
fn weir_refuses_exactly_the_specs_that_the_operator_does_not_deploy() {
    let stage = Stage::new();
    let (api, namespace) = (&stage.api, &stage.namespace);
    api.create(&fixtures::operator_config(
        namespace,
        stage.release.version(),
        "",
    ))
    .ok();
    let config = format!("flinkOperator: {{configMap: {namespace}/flink-operator-config}}");
    let weir = Weir::at(env!("CARGO_BIN_EXE_weir"))
        .cluster(&stage.plane)
        .config(&config)
        .start();
    weir.register(&stage.plane, namespace);

    let mut random = Rng::with_seed(13);
    let generated = (0..60).map(|_| {
        let changes = Vec::from_iter((0..random.usize(1..3)).map(|_| change(&mut random)));
        (changes, None)
    });
    let templates = pod_templates()
        .into_iter()
        .map(|(patch, is_sound)| (vec![patch], Some(is_sound)));
    let mut cases = Vec::new();
    for (number, (changes, is_sound)) in generated.chain(templates).enumerate() {
        let mut application = stage.application(&format!("spec-{number}"));
        for change in &changes {
            json_patch::merge(&mut application["spec"], change);
        }
        let verdict = api.dry_run().create(&application);
        assert!(
            is_sound.is_none_or(|it| it == verdict.is_ok()),
            "{changes:?}: {verdict}"
        );
        assert!(
            verdict.is_ok() || verdict.message().contains("invalid-spec: "),
            "{verdict}"
        );
        application["metadata"]["annotations"] = json!({"weir.dev/override": "invalid-spec"});
        cases.push((api.create(&application).ok(), verdict, is_sound.is_some()));
    }

    // No kubelet runs, so no JobManager starts.
    let _operator = stage.operator(&[
        ("retry.initial.interval", "1 h"),
        ("retry.max.interval", "1 h"),
        ("reconcile.interval", "1 h"),
    ]);
    let mut refused = 0;
    for (application, verdict, is_template) in &cases {
        let name = text(application, "/metadata/name");
        let error = eventually_some(&format!("the operator has dealt with {name}"), || {
            let status = &api.get(application).ok()["status"];
            let error = status["error"].as_str().filter(|error| !error.is_empty());
            let is_deployed = status["jobManagerDeploymentStatus"] == "DEPLOYING";
            (is_deployed || error.is_some())
                .then(|| error.filter(|_| !is_deployed).map(String::from))
        });
        assert_eq!(
            verdict.is_ok(),
            error.is_none(),
            "{}\nweir: {verdict}\nthe operator: {error:?}",
            application["spec"]
        );
        if let Some(error) = error.as_ref().filter(|_| *is_template) {
            assert!(
                error
                    .replace('[', "")
                    .contains("is invalid: spec.template.spec."),
                "the API server did not reject the pod of {name}: {error}"
            );
        }
        refused += usize::from(error.is_some());
    }
    assert!(
        (25..55).contains(&refused),
        "{refused} refusals make a lopsided sample"
    );
    stage.report(&format!(
        "weir agrees on {} specs, {refused} of them refused",
        cases.len()
    ));
}
