//! `invalid-spec`, and the operator's ConfigMap that gives it proof.

use serde_json::{Value, json};
use weir_lab::{Reply, eventually, fixtures, text};

use crate::guarded::Guarded;

/// The ConfigMap is in the guarded namespace, and does not exist yet.
fn guarded(config: &str) -> Guarded {
    Guarded::with(|weir, namespace| {
        weir.config(&format!(
            "flinkOperator: {{configMap: {namespace}/flink-operator-config}}\n{config}"
        ))
    })
}

fn too_small(guarded: &Guarded) -> Value {
    let mut application = fixtures::application(&guarded.namespace, "orders");
    application["spec"]["taskManager"]["resource"]["memory"] = "512m".into();
    application
}

fn is_invalid(reply: &Reply) -> bool {
    reply.code == 422 && reply.message().contains("invalid-spec: ")
}

#[test]
fn kubectl_shows_every_error_with_the_rule_and_the_warnings_too() {
    let guarded = guarded("");
    guarded
        .api
        .create(&fixtures::operator_config(&guarded.namespace, "1.15.0", ""))
        .ok();
    let mut application = too_small(&guarded);
    eventually("weir has read the ConfigMap", || {
        is_invalid(&guarded.api.dry_run().create(&application))
    });
    application["spec"]["imagePullPolicy"] = "always".into();
    application["spec"]["job"]["upgradeMode"] = "last-state".into();
    application["spec"]["flinkConfiguration"]["state.checkpoint.dir"] = "s3://bucket/orders".into();

    let reply = guarded.api.create(&application);
    assert_eq!((reply.code, text(&reply.body, "/reason")), (422, "Invalid"));
    assert_eq!(
        text(&reply.body, "/details/causes/1/field"),
        "spec.taskManager.resource.memory"
    );
    for flags in [&[][..], &["--server-side"]] {
        let arguments = [&["apply", "-f", "-"], flags].concat();
        let output = guarded
            .plane
            .kubectl_with_input(&arguments, &application.to_string());
        println!("{output}");
        assert_eq!(output.code, 1);
        for words in [
            "The FlinkDeployment \"orders\" is invalid",
            "* spec.flinkConfiguration[state.checkpoints.dir]: upgradeMode: last-state needs",
            "* spec.taskManager.resource.memory: 512m leaves no room for the TaskManager's heap; use at least 982m [memory-sum] (invalid-spec)",
            "* spec.imagePullPolicy: ",
            "Warning: invalid-spec: spec.flinkConfiguration[state.checkpoint.dir]",
        ] {
            assert!(output.stderr.contains(words), "no {words:?} in {output}");
        }
    }
}

#[test]
fn verdicts_follow_the_operators_config_map() {
    let guarded = guarded("");
    let (api, application) = (&guarded.api, too_small(&guarded));
    let try_it = || api.dry_run().create(&application);
    let only_warns = || {
        let reply = try_it();
        reply.is_ok() && reply.warnings.concat().contains("flinkOperator.configMap")
    };
    let config_map =
        |version, defaults| fixtures::operator_config(&guarded.namespace, version, defaults);
    assert!(only_warns());
    assert!(guarded.weir.stderr().contains("it does not exist"));

    api.create(&config_map("1.15.0", "")).ok();
    eventually("stock defaults prove it", || is_invalid(&try_it()));
    guarded.weir.restart();
    guarded.weir.wait_until_ready();
    assert!(
        !try_it().warnings.concat().contains("no proof"),
        "the first review has proof"
    );

    let lean = "taskmanager.memory.jvm-metaspace.size: 32m\ntaskmanager.memory.jvm-overhead.min: 32m\n\
                taskmanager.memory.managed.size: 0";
    api.merge_patch(&config_map("1.15.0", ""), &config_map("1.15.0", lean))
        .ok();
    eventually("lean defaults leave room", || {
        let reply = try_it();
        reply.is_ok() && reply.warnings.is_empty()
    });
    api.merge_patch(&config_map("1.15.0", ""), &config_map("1.99.0", ""))
        .ok();
    eventually("a newer release proves nothing", only_warns);
    api.merge_patch(&config_map("1.15.0", ""), &config_map("1.12.1", ""))
        .ok();
    eventually("an older one does", || is_invalid(&try_it()));
    api.delete(&config_map("1.15.0", "")).ok();
    eventually("a deleted ConfigMap proves nothing", only_warns);
}

#[test]
fn a_stored_broken_spec_can_be_labelled_suspended_and_released() {
    let guarded = guarded("registration: {filters: false}");
    let (api, mut broken) = (
        &guarded.api,
        fixtures::application(&guarded.namespace, "orders"),
    );
    broken["spec"]["imagePullPolicy"] = "always".into();
    assert!(is_invalid(&api.create(&broken)));
    broken["metadata"]["annotations"] = json!({"weir.dev/override": "invalid-spec"});
    let broken = fixtures::deploy(api, &broken);

    for patch in [
        json!({"metadata": {"annotations": null, "labels": {"team": "data"}}}),
        json!({"spec": {"job": {"state": "suspended"}}}),
        json!({"metadata": {"finalizers": null}}),
    ] {
        api.merge_patch(&broken, &patch).ok();
    }
    let resumed = api.merge_patch(&broken, &json!({"spec": {"job": {"state": "running"}}}));
    assert!(
        resumed.code == 403 && resumed.message().contains("[pull-policy]"),
        "{resumed}"
    );
}

#[test]
fn a_session_job_and_a_snapshot_are_judged_with_what_they_name() {
    let guarded = Guarded::new("");
    let (api, namespace) = (guarded.api.dry_run(), &guarded.namespace);
    guarded.application("orders");
    guarded.cluster("shared");
    guarded.session_job("views", "shared");
    let job = |cluster| api.create(&fixtures::session_job(namespace, "job", cluster));
    let snapshot = |name| {
        let mut snapshot = weir_lab::object(
            fixtures::FLINK_API,
            "FlinkStateSnapshot",
            namespace,
            "snapshot",
        );
        snapshot["spec"] =
            json!({"savepoint": {}, "jobReference": {"kind": "FlinkSessionJob", "name": name}});
        api.create(&snapshot)
    };

    assert!(is_invalid(&job("orders")));
    for (reply, warns) in [
        (job("shared"), false),
        (job("gone"), true),
        (snapshot("views"), false),
        (snapshot("gone"), true),
    ] {
        assert!(reply.is_ok(), "{reply}");
        assert_eq!(
            reply.warnings.concat().contains("/gone does not exist"),
            warns
        );
        assert_eq!(reply.warnings.is_empty(), !warns, "{reply}");
    }
}

#[test]
fn while_weir_is_down_specs_pass_unless_the_rule_is_named() {
    for (policy, passes) in [("default", true), ("invalid-spec", false)] {
        let guarded = Guarded::new(&format!(
            "registration: {{failurePolicy: {{{policy}: Fail}}}}"
        ));
        let stored = guarded.application("stored");
        guarded.weir.kill();
        let reply = guarded
            .api
            .create(&fixtures::application(&guarded.namespace, "new"));
        assert_eq!(
            reply
                .message()
                .contains("failed calling webhook \"flink.specs.weir.dev\""),
            !passes,
            "{reply}"
        );
        assert_eq!(reply.is_ok(), passes);
        guarded.annotate(&stored, "team", "data");
    }
}
