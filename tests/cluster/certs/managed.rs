use std::path::Path;
use std::process::Command;

use base64::prelude::{BASE64_STANDARD, Engine};
use serde_json::{Value, json};
use weir_lab::{Api, ControlPlane, Process, Weir, eventually, eventually_some, object, run, text};

use super::pki::{self, Authority};
use super::server::{Server, serve};

/// A Secret's name, and two webhook configurations that match no request.
struct Place {
    api: Api,
    name: String,
    secret: Value,
    configurations: [Value; 2],
}

impl Place {
    fn on(plane: &ControlPlane) -> Self {
        let name = plane.namespace("certs");
        let configurations = ["Validating", "Mutating"].map(|phase| {
            let kind = format!("{phase}WebhookConfiguration");
            let mut configuration = object("admissionregistration.k8s.io/v1", &kind, "", &name);
            // Other tests' commands must not take these for the weir that guards their namespaces.
let selector = json!({"matchLabels": {"kubernetes.io/metadata.name": name}});
configuration["webhooks"] = ["a.weir.dev", "b.weir.dev"]
                .map(|name| {
                    json!({
                        "name": name, "clientConfig": {"url": "https://localhost"},
                        "sideEffects": "None", "admissionReviewVersions": ["v1"], "namespaceSelector": selector,
                    })
                })
                .into();
            plane.admin().create(&configuration).ok();
            configuration
        });
        Self {
            api: plane.admin(),
            secret: object("v1", "Secret", &name, "tls"),
            name,
            configurations,
        }
    }

    fn command(&self, kubeconfig: &Path) -> Command {
        let mut serve = serve();
        serve
            .env("KUBECONFIG", kubeconfig)
            .arg("--tls-host=localhost");
        serve.args([
            "--tls-secret",
            &format!("{}/tls", self.name),
            "--tls-registration",
            &self.name,
        ]);
        serve
    }

    fn spawn_with(&self, kubeconfig: &Path) -> Server {
        Server::spawn(self.command(kubeconfig))
    }

    fn spawn(&self) -> Server {
        self.spawn_with(ControlPlane::shared().kubeconfig())
    }

    fn store(&self, data: Value) -> Value {
        let mut secret = self.secret.clone();
        secret["stringData"] = data;
        self.api.create(&secret).ok()
    }

    /// Empty if there is no such key or Secret.
    fn stored(&self, key: &str) -> String {
        decode(text(
            &self.api.get(&self.secret).body,
            &format!("/data/{key}"),
        ))
    }

    /// Waits until all four webhooks have the Secret's bundle.
    fn injected(&self) -> String {
        eventually_some("the bundle is injected", || {
            let bundle = self.stored("ca.crt");
            let everywhere = self.configurations.iter().all(|configuration| {
                let stored = self.api.get(configuration).ok();
                (0..2).all(|n| {
                    decode(text(
                        &stored,
                        &format!("/webhooks/{n}/clientConfig/caBundle"),
                    )) == bundle
                })
            });
            (everywhere && !bundle.is_empty()).then_some(bundle)
        })
    }
}

fn decode(base64: &str) -> String {
    String::from_utf8(BASE64_STANDARD.decode(base64).unwrap()).unwrap()
}

/// The Secret as the first release wrote it. This must stay readable for ever.
fn first_format(ca: &Authority, days_left: i64) -> Value {
    let pair = ca.issue(days_left);
    json!({"format": "1", "ca.crt": ca.pem(), "ca.key": ca.key(), "tls.crt": pair.certificate, "tls.key": pair.key})
}

#[test]
fn replicas_that_start_at_once_agree_on_one_ca_and_certificate() {
    let place = Place::on(ControlPlane::shared());
    let replicas = [(); 4].map(|()| place.spawn()).map(Server::ready);
    let bundle = place.injected();
    assert_eq!(bundle.matches("BEGIN CERTIFICATE").count(), 1);
    for replica in &replicas {
        assert!(replica.serves(&bundle, &place.stored("tls.crt")));
        assert_eq!(replica.expiry("ca"), pki::expiry(&bundle));
        assert_eq!(
            replica
                .process
                .log()
                .matches("serving a new certificate")
                .count(),
            1
        );
    }
}

#[test]
fn a_replica_with_a_wrong_clock_replaces_nothing_and_makes_what_the_others_can_use() {
    let plane = ControlPlane::shared();
    for days in [70, 2000, -70] {
        let place = Place::on(plane);
        let spawn_wrong = || {
            let mut serve = place.command(plane.kubeconfig());
            serve.envs(Weir::wrong_clock(days));
            Server::spawn(serve).ready()
        };
        let first = spawn_wrong();
        let its_day = jiff::Timestamp::now() + jiff::SignedDuration::from_hours(24 * days);
        first.wait_for_log(&its_day.strftime("%Y-%m-").to_string());
        let (bundle, stored) = (place.injected(), place.api.get(&place.secret).ok());

        for replica in [place.spawn().ready(), spawn_wrong(), first] {
            assert!(replica.serves(&bundle, &place.stored("tls.crt")), "{days}");
        }
        assert!(place.api.get(&place.secret).ok() == stored, "{days}");
    }
}

#[test]
fn the_bundle_is_restored_after_a_reset_and_after_the_registration_is_made_anew() {
    let place = Place::on(ControlPlane::shared());
    let _replica = place.spawn().ready();
    let bundle = place.injected();
    let reset = json!([{"op": "remove", "path": "/webhooks/1/clientConfig/caBundle"}]);
    place.api.json_patch(&place.configurations[0], &reset).ok();
    assert_eq!(place.injected(), bundle);
    place.api.delete(&place.configurations[1]).ok();
    place.api.create(&place.configurations[1]).ok();
    assert_eq!(place.injected(), bundle);
}

#[test]
fn a_secret_in_the_first_format_is_served_and_not_written() {
    let (place, ca) = (Place::on(ControlPlane::shared()), Authority::new("ca"));
    let stored = place.store(first_format(&ca, 60));
    let replica = place.spawn().ready();
    assert!(replica.serves(&place.injected(), &place.stored("tls.crt")));
    assert_eq!(place.api.get(&stored).ok(), stored);
}

#[test]
fn a_certificate_near_its_end_is_renewed_by_the_stored_ca_and_unknown_keys_stay() {
    let (place, ca) = (Place::on(ControlPlane::shared()), Authority::new("ca"));
    let mut data = first_format(&ca, 20);
    data["note"] = "kept".into();
    place.store(data.clone());
    let replica = place.spawn().ready();
    let renewed = place.stored("tls.crt");
    assert!(pki::expiry(&renewed) > pki::expiry(text(&data, "/tls.crt")) + 60 * 86_400);
    assert!(replica.serves(&ca.pem(), &renewed));
    assert_eq!(place.stored("note"), "kept");
}

#[test]
fn a_later_releases_secret_is_served_but_never_renewed() {
    let (place, ca) = (Place::on(ControlPlane::shared()), Authority::new("ca"));
    let mut data = first_format(&ca, 20);
    data["format"] = "2".into();
    let stored = place.store(data);
    let replica = place.spawn().ready();
    replica.wait_for_log("a later release of weir wrote it");
    assert!(replica.serves(&place.injected(), &place.stored("tls.crt")));
    assert_eq!(place.api.get(&stored).ok(), stored);
}

#[test]
fn someone_elses_secret_is_left_alone() {
    let place = Place::on(ControlPlane::shared());
    let stored = place.store(json!({"password": "precious"}));
    let replica = place.spawn();
    replica.wait_for_log("holds data that weir did not write");
    assert_eq!(replica.ops.get("/readyz").code, 503);
    assert_eq!(place.api.get(&stored).ok(), stored);
}

#[test]
fn after_the_secret_is_deleted_the_old_ca_stays_trusted_while_a_new_one_takes_over() {
    let place = Place::on(ControlPlane::shared());
    let replica = place.spawn().ready();
    let old = place.injected();
    place.api.delete(&place.secret).ok();
    let bundle = place.injected();
    let new = bundle.strip_suffix(&old).unwrap();
    assert!(pki::call(replica.port, &bundle, None).is_ok());
    eventually("the new CA signs", || {
        pki::call(replica.port, new, None).is_ok()
    });
}

#[test]
fn a_new_ca_does_not_sign_while_it_cannot_be_injected() {
    let plane = ControlPlane::shared();
    let (place, ca) = (Place::on(plane), Authority::new("ca"));
    let mut data = first_format(&ca, 60);
    data["ca.key"] = "".into();
    place.store(data.clone());
    let account = format!("--serviceaccount={}:weir", place.name);
    plane
        .kubectl(&[
            "-n",
            &place.name,
            "create",
            "rolebinding",
            "weir",
            "--clusterrole=cluster-admin",
            &account,
        ])
        .ok();
    let replica = place
        .spawn_with(&plane.kubeconfig_for(&place.api.token(&place.name, "weir")))
        .ready();
    replica.wait_for_log("cannot inject the caBundle");
    // Rounds are 3 s apart, so this outlasts the 30 s that an injected CA waits.
    eventually("many rounds have failed", || {
        replica.metric("weir_certificate_errors_total") > 15
    });
    assert_eq!(
        place.stored("ca.crt").matches("BEGIN CERTIFICATE").count(),
        2
    );
    assert!(replica.serves(&ca.pem(), text(&data, "/tls.crt")));
}

#[test]
fn a_replica_waits_for_the_api_server_and_then_outlives_it() {
    let plane = ControlPlane::builder().crds(&[]).start();
    let place = Place::on(&plane);
    plane.stop();
    let replica = place.spawn_with(plane.kubeconfig());
    replica.wait_for_log("cannot read Secret");
    eventually("it is alive", || replica.ops.answers("/healthz"));
    assert_eq!(replica.ops.get("/readyz").code, 503);

    plane.restart();
    let replica = replica.ready();
    let (bundle, certificate) = (place.injected(), place.stored("tls.crt"));
    let errors = replica.metric("weir_certificate_errors_total");
    plane.stop();
    eventually("it has noticed", || {
        replica.metric("weir_certificate_errors_total") > errors
    });
    assert!(replica.ops.answers("/readyz") && replica.serves(&bundle, &certificate));
}

#[test]
fn run_by_hand_on_an_open_port_weir_says_that_it_answers_anyone() {
    let place = Place::on(ControlPlane::shared());
    let own_secret = format!("--path-secret-in={}/tls", place.name);
    for (flags, is_open) in [(&[][..], true), (&[&own_secret], false)] {
        let mut serve = place.command(ControlPlane::shared().kubeconfig());
        serve
            .args(["--listen=0.0.0.0:0", "--ops-listen=127.0.0.1:0"])
            .args(flags);
        let weir = Process::start("weir", serve);
        weir.wait_until("it listens", || weir.log().contains("listening"));
        assert_eq!(weir.log().contains("can forge a review"), is_open);
    }
}

#[test]
fn flags_that_give_no_certificate_are_explained() {
    for (flags, cause) in [
        (&[][..], "give --tls-cert and --tls-key"),
        (&["--tls-secret=a/b"], "--tls-host"),
        (&["--tls-secret=b", "--tls-host=h"], "NAMESPACE/NAME"),
        (&["--tls-secret=a/b", "--tls-host=h"], "needs a cluster"),
        (
            &["--tls-secret=a/b", "--tls-host=h", "--path-secret-in=a/c"],
            "the same Secret",
        ),
    ] {
        let failed = run(serve()
            .args(["--listen=127.0.0.1:0", "--ops-listen=127.0.0.1:0"])
            .args(flags));
        assert_eq!(failed.code, 2);
        assert!(failed.stderr.contains(cause), "{failed}");
    }
}
