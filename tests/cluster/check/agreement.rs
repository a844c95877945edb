//! `weir check` says what the server says.

use base64::prelude::{BASE64_STANDARD, Engine};
use serde_json::{Value, json};
use weir_lab::{ControlPlane, Crds, Tool, Weir, fixtures, run_with_input, text, yaml_documents};

use super::WEIR;
use super::checked::{edit, gist, live, results, secretly_adaptive, status_taken_back, with};

fn review(operation: &str, subresource: Option<&str>, old: &Value, new: &Value) -> String {
    json!({"apiVersion": "admission.k8s.io/v1", "kind": "AdmissionReview", "request": {
        "uid": "1", "operation": operation, "subResource": subresource, "namespace": "team-a", "name": "orders",
        "kind": {"group": "flink.apache.org", "version": "v1beta1", "kind": "FlinkDeployment"},
        "resource": {"group": "flink.apache.org", "version": "v1beta1", "resource": "flinkdeployments"},
        "userInfo": {"username": "oncall"}, "oldObject": old, "object": new,
    }})
    .to_string()
}

#[test]
fn a_saved_review_gets_the_servers_message_patch_and_warnings() {
    let weir = Weir::at(WEIR).start();
    let old = live(&fixtures::application("team-a", "orders"));

    let stale = review("UPDATE", Some("status"), &old, &status_taken_back(&old));
    let checked = results(&[("review", &stale)], &["review"]);
    assert_eq!(gist(&checked), ["UPDATE status: refused stale-status"]);
    assert_eq!(
        checked[0]["message"],
        weir.post("/validate", &stale).ok()["response"]["status"]["message"]
    );

    let create = review("CREATE", None, &Value::Null, &secretly_adaptive("team-a"));
    let checked = results(&[("review", &create)], &["review"]);
    let reply = weir.post("/mutate", &create).ok();
    let patch = BASE64_STANDARD
        .decode(text(&reply, "/response/patch"))
        .expect("base64");
    assert_eq!(
        checked[0]["patch"],
        serde_json::from_slice::<Value>(&patch).expect("a patch")
    );
    assert_eq!(checked[0]["warnings"], reply["response"]["warnings"]);
}

#[test]
fn files_get_the_verdict_and_the_result_that_a_real_api_server_gives() {
    let plane = ControlPlane::shared();
    let namespace = plane.namespace("check");
    let weir = Weir::at(WEIR).cluster(plane).start();
    weir.register(plane, &namespace);
    let api = plane.admin().as_user("oncall");

    let mut manifest = secretly_adaptive(&namespace);
    let checked = results(&[("new", manifest.to_string())], &["new"]);
    let stored = fixtures::deploy(&api, &manifest);
    let patch: json_patch::Patch =
        serde_json::from_value(checked[0]["patch"].clone()).expect("a patch");
    json_patch::patch(&mut manifest, &patch).expect("it applies");
    assert_eq!(
        stored["spec"]["flinkConfiguration"]["jobmanager.scheduler"],
        "Adaptive"
    );
    assert_eq!(
        (&manifest["spec"], &manifest["metadata"]["annotations"]),
        (&stored["spec"], &stored["metadata"]["annotations"])
    );

    api.merge_patch(&stored, &json!({"spec": {"image": "flink:2.0"}}))
        .ok();
    let current = api
        .status()
        .merge_patch(&stored, &json!({"status": {"observedGeneration": 2}}))
        .ok();
    for (sent, rule) in [
        (status_taken_back(&current), "stale-status"),
        (
            with(
                &status_taken_back(&current),
                json!({"metadata": stored["metadata"]}),
            ),
            "stale-version",
        ),
    ] {
        let checked = edit(&current, &sent, &["--as", "oncall"]);
        assert_eq!(gist(&checked), [format!("UPDATE status: refused {rule}")]);
        let reply = api.status().put(&sent);
        assert!(
            reply.message().ends_with(text(&checked[0], "/message")),
            "{reply}\n{}",
            checked[0]
        );
    }
}

#[test]
#[ignore = "needs ../shared"]
fn the_shared_crds_refuse_the_values_that_check_does() {
    assert!(Crds::Flink.are_real());
    let plane = ControlPlane::shared();
    let (api, namespace) = (
        plane.admin().dry_run().query("fieldValidation=Ignore"),
        plane.namespace("types"),
    );
    let bases = &yaml_documents(include_str!("../../fixtures/flink/bases.yaml"))[0];
    let fixture = &yaml_documents(include_str!("../../fixtures/flink/fields.yaml"))[0];
    for (id, is_admitted) in [("field-type", false), ("unknown-field", true)] {
        for case in fixture[id]
            .as_array()
            .unwrap()
            .iter()
            .filter(|it| it["config"].is_null())
        {
            let object = with(
                &bases[case["base"].as_str().unwrap_or("application")],
                case.clone(),
            );
            let reply = api.create(&with(
                &object,
                json!({"metadata": {"namespace": namespace}}),
            ));
            let is_refused = [400, 422].contains(&reply.code);
            assert_eq!(
                (reply.is_ok(), is_refused),
                (is_admitted, !is_admitted),
                "{case}: {reply}"
            );
        }
    }
}

/// A unit test holds the YAML reader to the same pairs.
#[test]
fn kubectl_gives_yaml_values_the_meanings_that_weir_does() {
    let pairs = include_str!("../../../src/manifests/meanings.json");
    let pairs: Vec<(String, Value)> = serde_json::from_str(pairs).unwrap();
    let mut manifest = "apiVersion: example.org/v1\nkind: Values\nmetadata: {name: a}\n".to_owned();
    for (index, (yaml, _)) in pairs.iter().enumerate() {
        manifest += &format!("v{index}: {yaml}\n");
    }
    let convert = "patch --local -f - --type json -p [] -o json".split(' ');
    let mut kubectl = Tool::Kubectl.command();
    let converted = run_with_input(
        kubectl.args(convert).env("KUBECONFIG", "/dev/null"),
        &manifest,
    )
    .ok();
    let converted: Value = serde_json::from_str(&converted).unwrap();
    for (index, (yaml, meaning)) in pairs.iter().enumerate() {
        assert_eq!(converted.get(format!("v{index}")), Some(meaning), "{yaml}");
    }
}
