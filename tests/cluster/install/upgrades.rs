//! Upgrades that have gone wrong for people, with real Helm 3 and Helm 4.

use serde_json::{Value, json};
use weir_lab::{ControlPlane, Tool, eventually, fixtures, object, text};

use super::exercise;
use super::helm::CONFIGURATIONS;
use super::pod::Pod;
use super::release::Release;

pub const HELMS: [Tool; 2] = [Tool::Helm3, Tool::Helm4];

/// One quick pod, which leaves the other tests' namespaces alone.
pub fn values_for(namespace: &str) -> Value {
    json!({"replicas": 1, "drainSeconds": 0, "config": {"registration": {"onlyNamespaces": [namespace]}}})
}

fn deployment(release: &Release) -> Value {
    release.get("apps/v1", "Deployment", "")
}

/// The arguments of the `helm upgrade` in `text` that sets `trial=false`.
fn command_that_ends_a_trial(text: &str) -> Vec<&str> {
    let mut lines = text.lines().map(str::trim);
    let line = lines.find(|line| line.starts_with("helm upgrade") && line.contains("trial=false"));
    line.unwrap().split(' ').skip(1).collect()
}

#[test]
fn old_pods_restart_and_guard_after_an_upgrade_with_a_value_that_weir_cannot_read() {
    let plane = ControlPlane::shared();
    let torn_ca = "-----BEGIN CERTIFICATE-----\nAAAA";
    for (helm, bad, cause) in [
        (
            Tool::Helm3,
            json!({"config": {"blockedDelete": {"warnOnly": true}}}),
            "warnOnly",
        ),
        (
            Tool::Helm4,
            json!({"config": {"reconciler": {"leaseSecs": 5}}}),
            "leaseSecs",
        ),
        (
            Tool::Helm4,
            json!({"callers": {"clientCA": torn_ca}}),
            "client-ca.crt",
        ),
    ] {
        let namespace = plane.namespace("streaming");
        let mut values = values_for(&namespace);
        let release = Release::install_with(helm, plane, &values);
        let old = deployment(&release);
        json_patch::merge(&mut values, &bad);
        release.upgrade(&values);

        let new = Pod::spawn(plane, &deployment(&release));
        let new = &new.process;
        assert!(
            !new.wait().success() && new.log().contains(cause),
            "{}",
            new.log()
        );
        let restarted = Pod::spawn(plane, &old).into();
        release.balancer.add(&restarted);
        let api = plane.admin();
        exercise::wait_until_guarded(&api, &exercise::occupied_cluster(&api, &namespace));
        release.uninstall();
    }
}

#[test]
fn the_documented_command_ends_a_trial_and_keeps_the_other_values() {
    let plane = ControlPlane::shared();
    let manual = super::read("docs/enforce.md");
    for helm in HELMS {
        let (api, namespace) = (plane.admin(), plane.namespace("streaming"));
        let cluster = exercise::occupied_cluster(&api, &namespace);
        let mut values = values_for(&namespace);
        values["trial"] = true.into();
        let release = Release::install_with(helm, plane, &values);
        let mut pods = release.start_pods();
        eventually("weir only warns", || {
            let reply = api.dry_run().delete(&cluster);
            reply.is_ok() && reply.warnings.concat().contains("blocked-delete")
        });

        let documented: Vec<_> = command_that_ends_a_trial(&manual)
            .into_iter()
            .map(|word| {
                if word.starts_with("weir") {
                    &release.name
                } else {
                    word
                }
            })
            .collect();
        let notes = release.helm(&["get", "notes", &release.name]).ok();
        let printed = notes.replace("CHART", "manifests/chart");
        assert_eq!(command_that_ends_a_trial(&printed), documented);
        assert!(!release.helm(&documented).ok().contains("trial"));

        assert_eq!(deployment(&release)["spec"]["replicas"], 1);
        release.roll(&mut pods);
        exercise::wait_until_guarded(&api, &cluster);
        release.uninstall();
    }
}

#[test]
fn a_trial_annotates_and_says_so_unless_the_documented_values_turn_that_off() {
    let plane = ControlPlane::shared();
    let (api, namespace) = (plane.admin(), plane.namespace("streaming"));
    let cluster = exercise::occupied_cluster(&api, &namespace);
    let mut values = values_for(&namespace);
    values["trial"] = true.into();
    let quiet = "--set reconciler.enabled=false --set config.modes.adaptive-scheduler=off";
    assert!(super::read("docs/install.md").contains(quiet));
    let release = Release::install(plane, &values);
    let flags: Vec<_> = quiet.split(' ').collect();
    release.try_upgrade(&values, &flags).ok();
    let mut pods = release.start_pods();
    eventually("weir is called", || {
        !api.dry_run().delete(&cluster).warnings.is_empty()
    });
    let mut job = fixtures::application(&namespace, "adaptive");
    job["spec"]["flinkConfiguration"]["kubernetes.jobmanager.entrypoint.args"] =
        "-Djobmanager.scheduler=Adaptive".into();
    let created = api.create(&job).ok();
    let is_annotated = || {
        let stored = api.get(&job).ok();
        assert_eq!(stored["spec"], created["spec"]);
        stored["metadata"]["annotations"]
            .to_string()
            .contains("weir.dev/")
    };
    assert!(!is_annotated());

    let notes = release.try_upgrade(&values, &[]).ok();
    assert!(notes.contains("weir.dev/ annotations"), "{notes}");
    release.roll(&mut pods);
    eventually("the trial annotates the job", is_annotated);
    release.uninstall();
}

/// Does what AKS is reported to do. `always` stands for a release from before the annotation.
fn enforce_as_aks(release: &Release, always: bool) {
    let aks = release.plane.admin().manager("admissionsenforcer");
    for kind in CONFIGURATIONS {
        let reference = object("admissionregistration.k8s.io/v1", kind, "", &release.name);
        let mut stored = aks.get(&reference).ok();
        if always
            || text(
                &stored,
                "/metadata/annotations/admissions.enforcer~1disabled",
            ) != "true"
        {
            for webhook in stored["webhooks"].as_array_mut().unwrap() {
                let expressions = webhook["namespaceSelector"]["matchExpressions"].as_array_mut();
                expressions
                    .unwrap()
                    .push(json!({"key": "control-plane", "operator": "DoesNotExist"}));
            }
            aks.put(&stored).ok();
        }
    }
}

#[test]
fn helm_4_upgrades_on_aks_and_one_forced_upgrade_repairs_an_older_install() {
    let plane = ControlPlane::shared();
    let values = values_for(&plane.namespace("streaming"));
    let release = Release::install_with(Tool::Helm4, plane, &values);
    enforce_as_aks(&release, false);
    release.upgrade(&values);

    enforce_as_aks(&release, true);
    let failed = release.try_upgrade(&values, &[]);
    assert!(failed.stderr.contains("admissionsenforcer"), "{failed}");
    release.try_upgrade(&values, &["--force-conflicts"]).ok();
    enforce_as_aks(&release, false);
    release.upgrade(&values);
    release.uninstall();
}

#[test]
fn the_notes_name_fargates_port_clash_until_weir_has_another_port() {
    let plane = ControlPlane::shared();
    let values = values_for(&plane.namespace("streaming"));
    let release = Release::install(plane, &values);
    let notes = release.helm(&["get", "notes", &release.name]).ok();
    assert!(
        notes.contains("Fargate") && notes.contains("--set port=10260"),
        "{notes}"
    );

    let notes = release.try_upgrade(&values, &["--set", "port=10260"]).ok();
    assert!(!notes.contains("Fargate"), "{notes}");
    let pod = deployment(&release)["spec"]["template"]["spec"].to_string();
    assert!(
        pod.contains("--listen=[::]:10260") && !pod.contains("10250"),
        "{pod}"
    );
    release.uninstall();
}
