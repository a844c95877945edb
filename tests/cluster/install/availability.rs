//! With `failurePolicy: Fail` and no filters every status write needs weir, and none may fail.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering};
use std::time::Duration;

use rcgen::{
    BasicConstraints, CertificateParams, DistinguishedName, DnType, IsCa, Issuer, KeyPair,
};
use serde_json::{Value, json};
use time::OffsetDateTime;
use weir_lab::{ControlPlane, Reply, eventually, fixtures, text};

use super::callers::{AS_LOCALHOST, post, wait_for_path};
use super::pod::Pod;
use super::release::{Release, decoded};

const WRITES_AROUND_A_CHANGE: usize = 20;

struct Scene {
    release: Release<'static>,
    values: Value,
    resource: Value,
    writes: AtomicUsize,
}

#[derive(PartialEq)]
enum Connections {
    Kept,
    /// The API server would otherwise never look at a new certificate.
    NewForEachWrite,
}

/// Lets the writer end even if the test panics.
struct StopOnDrop<'a>(&'a AtomicBool);

impl Drop for StopOnDrop<'_> {
    fn drop(&mut self) {
        self.0.store(true, Ordering::Relaxed);
    }
}

impl Scene {
    fn start() -> (Self, Vec<Arc<Pod>>) {
        let plane = ControlPlane::shared();
        let namespace = plane.namespace("steady");
        let values = json!({"extraArgs": [AS_LOCALHOST], "config": {"registration": {
            "filters": false, "failurePolicy": {"default": "Fail"}, "timeoutSeconds": 30, "onlyNamespaces": [namespace],
        }}});
        let scene = Self {
            resource: fixtures::deploy(
                &plane.admin(),
                &fixtures::session_job(&namespace, "orders", "etl"),
            ),
            release: Release::install(plane, &values),
            values,
            writes: AtomicUsize::new(0),
        };
        eventually("writes fail without weir", || {
            scene.write().message().contains("failed calling webhook")
        });
        let pods = scene.release.start_pods();
        scene.release.wait_until_injected();
        eventually("writes pass with weir", || scene.write().is_ok());
        (scene, pods)
    }

    fn write(&self) -> Reply {
        let number = self.writes.fetch_add(1, Ordering::Relaxed);
        let patch = json!({"status": {"jobStatus": {"updateTime": number.to_string()}}});
        self.release
            .plane
            .admin()
            .status()
            .merge_patch(&self.resource, &patch)
    }

    fn more_writes(&self) {
        let goal = self.writes.load(Ordering::Relaxed) + WRITES_AROUND_A_CHANGE;
        eventually("more writes are done", || {
            self.writes.load(Ordering::Relaxed) > goal
        });
    }

    fn no_write_fails_during(&self, connections: Connections, change: impl FnOnce()) {
        let stopped = AtomicBool::new(false);
        let (writes, accepted) = (
            self.writes.load(Ordering::Relaxed),
            self.release.balancer.accepted(),
        );
        let failures = std::thread::scope(|scope| {
            let writer = scope.spawn(|| {
                let mut failures = Vec::new();
                while !stopped.load(Ordering::Relaxed) {
                    if connections == Connections::NewForEachWrite {
                        self.release.balancer.hang_up();
                    }
                    failures.extend(
                        Some(self.write())
                            .filter(|reply| !reply.is_ok())
                            .map(|reply| reply.to_string()),
                    );
                    std::thread::sleep(Duration::from_millis(20));
                }
                failures
            });
            let stop = StopOnDrop(&stopped);
            self.more_writes();
            change();
            self.more_writes();
            drop(stop);
            writer.join().unwrap()
        });
        let writes = self.writes.load(Ordering::Relaxed) - writes;
        let handshakes = self.release.balancer.accepted() - accepted;
        println!(
            "{writes} writes over {handshakes} connections, {} failed",
            failures.len()
        );
        assert_eq!(failures, [""; 0]);
        assert!(connections == Connections::Kept || handshakes >= writes);
        self.release.assert_nothing_was_forbidden();
    }

    /// Swaps a part of the Secret for an equivalent that is near its end. weir must do the rest.
    fn age(&self, data: Value) {
        let api = self.release.plane.admin();
        api.merge_patch(&self.release.certificates(), &json!({"stringData": data}))
            .ok();
    }

    /// Waits until both pods serve a certificate that weir has made since `before`.
    fn wait_for_renewal(&self, before: &Value, aged: &str, pods: &[Arc<Pod>]) -> Value {
        let is_new = |pem: String| pem != aged && pem != decoded(before, "tls.crt");
        eventually("weir renews the certificate", || {
            is_new(decoded(&self.release.certificates(), "tls.crt"))
        });
        let after = self.release.certificates();
        let expiry = parse(&decoded(&after, "tls.crt"), |own| {
            own.validity().not_after.timestamp()
        });
        let sample = format!("{{certificate=\"serving\"}} {expiry}");
        for pod in pods {
            eventually("the pod serves it", || {
                pod.ops.get("/metrics").message().contains(&sample)
            });
        }
        after
    }
}

fn parse<T>(pem: &str, read: impl FnOnce(&x509_parser::prelude::X509Certificate<'_>) -> T) -> T {
    let (_, block) = x509_parser::pem::parse_x509_pem(pem.as_bytes()).unwrap();
    read(&block.parse_x509().unwrap())
}

fn ending_in_ten_days(name: &str, hosts: &[String]) -> CertificateParams {
    let mut params = CertificateParams::new(hosts).unwrap();
    params.distinguished_name = DistinguishedName::new();
    params.distinguished_name.push(DnType::CommonName, name);
    params.not_after = OffsetDateTime::now_utc() + time::Duration::days(10);
    params
}

#[test]
fn no_write_fails_while_the_serving_certificate_is_renewed() {
    let (scene, pods) = Scene::start();
    let before = scene.release.certificates();
    let ca_key = KeyPair::from_pem(&decoded(&before, "ca.key")).unwrap();
    let issuer = Issuer::from_ca_cert_pem(&decoded(&before, "ca.crt"), ca_key).unwrap();
    let (key, host) = (
        KeyPair::generate().unwrap(),
        format!("{0}.{0}.svc", scene.release.name),
    );
    let aged = ending_in_ten_days("weir", &[host, "localhost".to_owned()])
        .signed_by(&key, &issuer)
        .unwrap()
        .pem();
    scene.no_write_fails_during(Connections::NewForEachWrite, || {
        scene.age(json!({"tls.crt": aged, "tls.key": key.serialize_pem()}));
        let after = scene.wait_for_renewal(&before, &aged, &pods);
        assert_eq!(text(&after, "/data/ca.crt"), text(&before, "/data/ca.crt"));
    });
}

#[test]
fn no_write_fails_while_the_ca_is_replaced() {
    let (scene, pods) = Scene::start();
    let before = scene.release.certificates();
    let name = parse(&decoded(&before, "ca.crt"), |ca| {
        ca.subject()
            .iter_common_name()
            .next()
            .unwrap()
            .as_str()
            .unwrap()
            .to_owned()
    });
    let mut aged = ending_in_ten_days(&name, &[]);
    aged.is_ca = IsCa::Ca(BasicConstraints::Unconstrained);
    let aged = aged
        .self_signed(&KeyPair::from_pem(&decoded(&before, "ca.key")).unwrap())
        .unwrap()
        .pem();
    scene.no_write_fails_during(Connections::NewForEachWrite, || {
        scene.age(json!({"ca.crt": aged}));
        let after = scene.wait_for_renewal(&before, "", &pods);
        let new = decoded(&after, "ca.crt")
            .strip_suffix(&aged)
            .unwrap()
            .to_owned();
        scene.more_writes();
        // With the old CA gone, only what the new one signed can pass.
        scene.age(json!({"ca.crt": new}));
        scene.release.wait_until_injected();
        assert_eq!(
            scene.release.certificates()["data"]["tls.crt"],
            after["data"]["tls.crt"]
        );
    });
}

#[test]
fn no_write_fails_while_the_path_secret_is_rotated_and_then_the_old_one_is_turned_away() {
    let (scene, mut pods) = Scene::start();
    let (release, before) = (&scene.release, scene.release.certificates());
    let old = wait_for_path(release);
    let ca = decoded(&before, "ca.crt");
    let patch = r#"{"data": {"path": null}}"#;
    assert!(super::read("docs/security.md").contains(patch));
    scene.no_write_fails_during(Connections::NewForEachWrite, || {
        let name = text(&before, "/metadata/name");
        let rotate = ["-n", &release.name, "patch", "secret", name, "-p", patch];
        release.plane.kubectl(&rotate).ok();
        // These have never seen the old secret in the Secret.
        pods.extend(release.start_pods());
        let new = wait_for_path(release);
        assert_ne!(new, old);
        for pod in &pods {
            eventually("the old path is gone", || post(pod, &ca, &old) == 404);
            assert_eq!(post(pod, &ca, &new), 200);
        }
    });
    assert_eq!(decoded(&release.certificates(), "ca.crt"), ca);
}

#[test]
fn no_write_fails_during_an_upgrade_and_its_rolling_restart() {
    let (scene, mut pods) = Scene::start();
    let before = scene.release.certificates();
    let mut values = scene.values.clone();
    values["config"]["registration"]["timeoutSeconds"] = 29.into();
    scene.no_write_fails_during(Connections::Kept, || {
        scene.release.upgrade(&values);
        scene.release.roll(&mut pods);
    });
    assert!(pods.iter().map(|pod| pod.decisions()).sum::<u64>() >= WRITES_AROUND_A_CHANGE as u64);
    assert_eq!(scene.release.certificates()["data"], before["data"]);
}
