//! The index of session jobs, behind a real API server: what a refusal reads, and a watch that goes silent.

use std::io::{self, Read, Write};
use std::net::{TcpListener, TcpStream};
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::Duration;

use serde_json::{Value, json};
use weir_lab::{Answer, ControlPlane, FakeServer, eventually, fixtures, text, within};

use super::weir;

/// An account that only this test's weir uses, and its kubeconfig.
fn account(plane: &ControlPlane, namespace: &str) -> (String, std::path::PathBuf) {
    let (api, user) = (
        plane.admin(),
        format!("system:serviceaccount:{namespace}:weir"),
    );
    let kubeconfig = plane.kubeconfig_for(&api.token(namespace, "weir"));
    api.make_admin(&user);
    (user, kubeconfig)
}

/// The verbs of a user's requests for the session jobs of one namespace.
fn reads(plane: &ControlPlane, user: &str, namespace: &str) -> Vec<String> {
    let is_wanted = |event: &Value| {
        let object = &event["objectRef"];
        event["user"]["username"] == user
            && object["resource"] == "flinksessionjobs"
            && object["namespace"] == namespace
    };
    let events = plane.audit_log().into_iter().filter(is_wanted);
    events
        .map(|event| text(&event, "/verb").to_owned())
        .collect()
}

#[test]
fn a_refusal_reads_one_session_job_at_most_and_only_an_admission_lists_them() {
    let plane = ControlPlane::shared();
    let (api, namespace) = (plane.admin(), plane.namespace("index"));
    let (user, kubeconfig) = account(plane, &namespace);
    let [managed, unmanaged, empty] = ["managed", "unmanaged", "empty"]
        .map(|name| fixtures::deploy(&api, &fixtures::session_cluster(&namespace, name)));
    // More than one page of the watch's list.
    for number in 0..45 {
        api.create(&fixtures::session_job(
            &namespace,
            &format!("job-{number}"),
            "managed",
        ))
        .ok();
    }
    let job_managers = FakeServer::start(|request| {
        let job = json!({"jid": "a".repeat(32), "name": "ad hoc", "state": "RUNNING"});
        Answer::Json(
            json!({"jobs": Vec::from_iter(request.path.contains("unmanaged").then_some(job))}),
        )
    });
    let url = format!("{}/{{name}}", job_managers.url());
    let weir = weir().kubeconfig(&kubeconfig).jobmanager_url(&url).start();
    weir.register(plane, &namespace);

    for (cluster, blockers) in [
        (managed, "hang on 45 FlinkSessionJobs"),
        (unmanaged, "hang on 1 job that no resource"),
    ] {
        let reply = api.delete(&cluster);
        let message = reply.message();
        assert!(
            message.contains("blocked-delete: ") && message.contains(blockers),
            "{reply}"
        );
    }
    let reply = api.delete(&empty);
    assert!(reply.is_ok() && reply.warnings.is_empty(), "{reply}");
    eventually("the list is in the audit log", || {
        reads(plane, &user, &namespace).contains(&"list".into())
    });
    assert_eq!(reads(plane, &user, &namespace), ["get", "list"]);
}

/// Forwards connections to `target`. Raising the number that it returns makes the open ones swallow everything.
fn relay(target: String) -> (String, Arc<AtomicUsize>) {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let (address, cuts) = (
        listener.local_addr().unwrap().to_string(),
        Arc::<AtomicUsize>::default(),
    );
    let shared = cuts.clone();
    std::thread::spawn(move || {
        for caller in listener.incoming().flatten() {
            let server = TcpStream::connect(&target).unwrap();
            for (from, to) in [(&caller, &server), (&server, &caller)] {
                let (mut from, mut to) = (from.try_clone().unwrap(), to.try_clone().unwrap());
                let (cuts, before) = (shared.clone(), shared.load(Ordering::Relaxed));
                std::thread::spawn(move || {
                    let mut buffer = [0; 8192];
                    while let length @ 1.. = from.read(&mut buffer)? {
                        if cuts.load(Ordering::Relaxed) == before {
                            to.write_all(&buffer[..length])?;
                        }
                    }
                    io::Result::Ok(())
                });
            }
        }
    });
    (address, cuts)
}

#[test]
fn a_watch_that_goes_silent_is_replaced_long_before_kubes_default() {
    let plane = ControlPlane::shared();
    let (api, namespace) = (plane.admin(), plane.namespace("silent"));
    let (user, kubeconfig) = account(plane, &namespace);
    let target = plane.url().trim_start_matches("https://");
    let (address, cuts) = relay(target.to_owned());
    let relayed = std::fs::read_to_string(&kubeconfig)
        .unwrap()
        .replace(target, &address);
    std::fs::write(&kubeconfig, relayed).unwrap();
    let cluster = fixtures::deploy(&api, &fixtures::session_cluster(&namespace, "etl"));
    let idle = FakeServer::always(Answer::Json(json!({"jobs": []})));
    let weir = weir()
        .kubeconfig(&kubeconfig)
        .jobmanager_url(&idle.url())
        .start();
    weir.register(plane, &namespace);

    cuts.fetch_add(1, Ordering::Relaxed);
    api.create(&fixtures::session_job(&namespace, "orders", "etl"))
        .ok();
    // Only a job that the watch has shown is read by its name.
    let caught_up = within(Duration::from_secs(90), || {
        let is_refused = api
            .dry_run()
            .delete(&cluster)
            .message()
            .contains("blocked-delete: ");
        std::thread::sleep(Duration::from_secs(1));
        (is_refused && reads(plane, &user, &namespace).contains(&"get".into())).then_some(())
    });
    assert!(caught_up.is_some(), "{}", weir.stderr());
    assert_eq!(
        reads(plane, &user, &namespace)[0],
        "list",
        "the watch was never silent"
    );
}
