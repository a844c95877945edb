//! Runs each command that the manual shows with its output, and compares the two.

use regex_lite::Regex;
use serde_json::{Value, json};
use weir_lab::{fixtures, text};

use crate::guarded_team::{GuardedTeam, NAMESPACE};
use crate::pods;

/// The commands in a page's `console` blocks, each with the lines below it.
fn examples(page: &str) -> Vec<(String, String)> {
    let page = std::fs::read_to_string(format!("{}/{page}", env!("CARGO_MANIFEST_DIR"))).unwrap();
    let page = page.replace("\r\n", "\n");
    let blocks = page.split("```console\n$ ").skip(1);
    blocks
        .flat_map(|rest| rest.split("```").next().unwrap().split("\n$ "))
        .map(|example| example.split_once('\n').unwrap())
        .map(|(command, output)| (command.to_owned(), output.to_owned()))
        .collect()
}

/// Without what differs from run to run, and without the line breaks that fit the page.
fn comparable(output: &str) -> String {
    let varying = r"(\d{4}-)?\d\d-\d\d[T ][\d:.]+Z?|\d+ (second|minute|hour|day)s?|[\da-f]{8}-[\da-f-]{27}|[\da-f]{32}";
    // A suggested command repeats what the test's shell has set.
    let settings = Regex::new(r" --config /\S+ --weir-namespace weir-system").unwrap();
    let output = settings.replace_all(output, "");
    let masked = Regex::new(varying).unwrap().replace_all(&output, "_");
    Vec::from_iter(masked.split_whitespace()).join(" ")
}

fn merged(mut manifest: Value, spec: Value) -> Value {
    json_patch::merge(&mut manifest["spec"], &spec);
    manifest
}

/// Part of a spec. The stock image has no plugin for S3.
fn with_storage(name: &str) -> Value {
    let keys = json!({
        "execution.checkpointing.interval": "1 min",
        "state.checkpoints.dir": "s3://flink/checkpoints",
        "state.savepoints.dir": "s3://flink/savepoints",
    });
    json!({"image": format!("{name}:v1"), "flinkConfiguration": keys})
}

fn with_checkpoints(name: &str, mode: &str) -> Value {
    let job = merged(fixtures::application(NAMESPACE, name), with_storage(name));
    merged(job, json!({"job": {"upgradeMode": mode}}))
}

/// What the examples speak of. No operator or kubelet runs, so this writes the statuses.
fn prepare() -> GuardedTeam {
    let team = GuardedTeam::start("", json!([]));
    let analytics = fixtures::session_cluster(NAMESPACE, "analytics");
    fixtures::deploy(&team.api, &merged(analytics, with_storage("analytics")));
    for name in ["clicks", "views"] {
        fixtures::deploy(
            &team.api,
            &fixtures::session_job(NAMESPACE, name, "analytics"),
        );
    }
    let mut orders = with_checkpoints("orders", "stateless");
    json_patch::merge(
        &mut orders,
        &json!({"spec": {"job": {"upgradeMode": null}}}),
    );
    deploy_and_prepare_an_edit(&team, orders);
    deploy_and_prepare_an_edit(&team, with_checkpoints("payments", "savepoint"));
    fail_to_pull_a_new_image(&team, with_checkpoints("billing", "savepoint"));
    delete(&team, &with_checkpoints("sessions", "savepoint"));
    let tiny = json!({"taskManager": {"resource": {"memory": "512m"}}});
    let mistakes = json!({
        "imagePullPolicy": "always",
        "job": {"upgradeMode": "last-state"},
        "flinkConfiguration": {"state.checkpoint.dir": "s3://flink/checkpoints"},
    });
    let refunds = merged(fixtures::application(NAMESPACE, "refunds"), tiny);
    team.save("branch/refunds.yaml", &refunds);
    team.save("refunds.yaml", &merged(refunds, mistakes));
    let payments = with_checkpoints("payments", "savepoint");
    for folder in ["main", "branch"] {
        team.save(
            &format!("{folder}/operator.yaml"),
            &fixtures::operator_config("default", "1.15.0", ""),
        );
    }
    team.save("main/payments.yaml", &payments);
    team.save(
        "branch/payments.yaml",
        &merged(payments, json!({"image": "payments:v2"})),
    );
    team
}

/// Leaves the manifest in `NAME.yaml`, with another image.
fn deploy_and_prepare_an_edit(team: &GuardedTeam, manifest: Value) {
    let name = text(&manifest, "/metadata/name").to_owned();
    let file = format!("{name}.yaml");
    team.save(&file, &manifest);
    team.shell(&format!("kubectl apply -f {file}")).ok();
    let stored = team.api.get(&manifest).ok();
    let status = json!({"status": fixtures::deployed_status(&stored)});
    team.api.status().merge_patch(&stored, &status).ok();
    team.api
        .ensure(&fixtures::rest_service(NAMESPACE, &name, 8081));
    let edited = merged(manifest, json!({"image": format!("{name}:v2")}));
    team.save(&file, &edited);
}

fn delete(team: &GuardedTeam, manifest: &Value) {
    let stored = fixtures::deploy(&team.api, manifest);
    team.api.delete(&stored).ok();
    fixtures::release(&team.api, &stored);
    team.history_with("chk-42");
}

/// What the operator and the kubelet make of an edit whose image was never pushed.
fn fail_to_pull_a_new_image(team: &GuardedTeam, manifest: Value) {
    deploy_and_prepare_an_edit(team, manifest.clone());
    team.shell("kubectl apply -f billing.yaml").ok();
    let stored = team.api.get(&manifest).ok();
    let mut status = fixtures::deployed_status(&stored);
    status["reconciliationStatus"]["reconciliationTimestamp"] =
        jiff::Timestamp::now().as_millisecond().into();
    status["jobManagerDeploymentStatus"] = "DEPLOYING".into();
    status["jobStatus"]["state"] = "RECONCILING".into();
    status["jobStatus"]["upgradeSavepointPath"] =
        "s3://flink/savepoints/savepoint-4f2a91-7c03d5e8b1a6".into();
    team.api
        .status()
        .merge_patch(&stored, &json!({"status": status}))
        .ok();
    let waiting =
        json!({"reason": "ImagePullBackOff", "message": "Back-off pulling image \"billing:v2\""});
    pods::start(
        &team.api,
        &stored,
        "7d9f8",
        pods::main_status(0, json!({"waiting": waiting}), json!({})),
    );
    team.history_with("billing restarts from a savepoint");
}

#[test]
fn every_example_in_the_manual_shows_what_its_command_prints() {
    let team = prepare();
    let docs = std::fs::read_dir(concat!(env!("CARGO_MANIFEST_DIR"), "/docs")).unwrap();
    let mut pages =
        Vec::from_iter(docs.map(|page| format!("docs/{}", page.unwrap().file_name().display())));
    pages.sort();
    pages.insert(0, "README.md".to_owned());
    assert_eq!(examples("README.md").len(), 2);

    let mut wrong = Vec::new();
    for page in pages {
        for (command, shown) in examples(&page) {
            let printed = team.shell(&command).stdout;
            // `[…]` marks a cut.
            let is_all_cut = comparable(&shown.replace("[…]", "")).is_empty();
            let parts = Vec::from_iter(
                comparable(&shown)
                    .split("[…]")
                    .map(|part| regex_lite::escape(part.trim())),
            );
            if is_all_cut
                || !Regex::new(&format!("^{}$", parts.join(".*")))
                    .unwrap()
                    .is_match(&comparable(&printed))
            {
                wrong.push(format!("{page} should show:\n$ {command}\n{printed}"));
            }
        }
    }

    assert!(wrong.is_empty(), "{}", wrong.join("\n"));
}
