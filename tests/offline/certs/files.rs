use std::fs;
use std::os::unix::fs::symlink;
use std::path::Path;
use std::process::Command;

use weir_lab::{eventually, run, scratch_dir};

use super::pki::{self, Authority, Pair};
use super::server::{Server, serve};

fn write(dir: &Path, pair: &Pair) {
    fs::write(dir.join("tls.crt"), &pair.certificate).unwrap();
    fs::write(dir.join("tls.key"), &pair.key).unwrap();
}

fn serve_from(dir: &Path) -> Command {
    let mut serve = serve();
    serve
        .current_dir(dir)
        .args(["--tls-cert=tls.crt", "--tls-key=tls.key"]);
    serve
}

/// Publishes a Secret's new contents as the kubelet does.
fn swap_in(dir: &Path, version: &str, pair: &Pair) {
    let previous = fs::read_link(dir.join("..data"));
    fs::create_dir(dir.join(version)).unwrap();
    write(&dir.join(version), pair);
    symlink(version, dir.join("..data_tmp")).unwrap();
    fs::rename(dir.join("..data_tmp"), dir.join("..data")).unwrap();
    match previous {
        Ok(previous) => fs::remove_dir_all(dir.join(previous)).unwrap(),
        Err(_) => {
            for name in ["tls.crt", "tls.key"] {
                symlink(format!("..data/{name}"), dir.join(name)).unwrap();
            }
        }
    }
}

#[test]
fn each_symlink_swap_of_the_kubelet_is_followed() {
    let (dir, ca) = (scratch_dir("files"), Authority::new("ca"));
    swap_in(dir.path(), "..0", &ca.issue(5));
    let server = Server::spawn(serve_from(dir.path())).ready();
    for days in [10, 20] {
        let next = ca.issue(days);
        swap_in(dir.path(), &format!("..{days}"), &next);
        eventually("the new certificate is served", || {
            server.serves(&ca.pem(), &next.certificate)
        });
        assert_eq!(server.expiry("serving"), pki::expiry(&next.certificate));
    }
}

#[test]
fn a_half_written_mismatched_expired_or_missing_pair_keeps_the_old_one_serving() {
    let (dir, ca) = (scratch_dir("files"), Authority::new("ca"));
    let (old, new) = (ca.issue(5), ca.issue(10));
    write(dir.path(), &old);
    let server = Server::spawn(serve_from(dir.path())).ready();
    let keeps_serving = |cause| {
        server.wait_for_log(cause);
        assert!(server.serves(&ca.pem(), &old.certificate), "after: {cause}");
        assert!(server.ops.answers("/readyz"));
    };

    fs::write(dir.path().join("tls.crt"), &new.certificate[..200]).unwrap();
    keeps_serving("tls.crt: it ends in the middle of a PEM block");
    fs::write(dir.path().join("tls.crt"), &new.certificate).unwrap();
    keeps_serving("the key does not belong to the first certificate");
    write(dir.path(), &ca.issue(-1));
    keeps_serving("the certificate expired at");
    fs::remove_file(dir.path().join("tls.key")).unwrap();
    keeps_serving("cannot read tls.key");
    assert!(server.metric("weir_certificate_errors_total") >= 4);

    write(dir.path(), &new);
    eventually("the whole pair is served", || {
        server.serves(&ca.pem(), &new.certificate)
    });
}

#[test]
fn pem_is_read_as_editors_and_tools_save_it() {
    let (dir, ca) = (scratch_dir("files"), Authority::new("ca"));
    write(dir.path(), &ca.issue(5));
    let server = Server::spawn(serve_from(dir.path())).ready();
    let forms: [fn(&str, &Pair) -> Vec<u8>; 4] = [
        |pem, _| format!("\u{feff}{}\r\n", pem.replace('\n', "\r\n")).into(),
        |pem, _| format!("Bag Attributes\n  {}", pem.trim().replace('\n', " \n  ")).into(),
        |pem, _| {
            format!("\u{feff}{pem}")
                .encode_utf16()
                .flat_map(u16::to_le_bytes)
                .collect()
        },
        |_, pair| format!("{}{}", pair.key, pair.certificate).into(),
    ];
    for form in forms {
        let pair = ca.issue(5);
        fs::write(dir.path().join("tls.crt"), form(&pair.certificate, &pair)).unwrap();
        fs::write(dir.path().join("tls.key"), form(&pair.key, &pair)).unwrap();
        eventually("the pair is served", || {
            server.serves(&ca.pem(), &pair.certificate)
        });
    }
}

#[test]
fn a_pair_that_cannot_be_served_stops_the_start_and_shows_no_key() {
    let dir = scratch_dir("files");
    let pair = Authority::new("ca").issue(5);
    let locked = pair.key.replace("PRIVATE", "ENCRYPTED PRIVATE");
    let binary = pki::der(&pair.certificate).to_vec();
    for (name, contents, cause) in [
        (
            "tls.crt",
            pair.key.as_bytes(),
            "tls.crt: it holds no PEM certificate",
        ),
        (
            "tls.key",
            pair.certificate.as_bytes(),
            "tls.key: it holds no PEM private key",
        ),
        ("tls.key", locked.as_bytes(), "has a passphrase"),
        ("tls.crt", &binary, "it is in DER"),
        ("tls.crt", &vec![b'\n'; 2 << 20], "larger than 1 MiB"),
    ] {
        write(dir.path(), &pair);
        fs::write(dir.path().join(name), contents).unwrap();
        let failed =
            run(serve_from(dir.path()).args(["--listen=127.0.0.1:0", "--ops-listen=127.0.0.1:0"]));
        assert_eq!(failed.code, 2);
        assert!(failed.stderr.contains(cause), "{failed}");
        assert!(!failed.stderr.contains(pair.key.lines().nth(1).unwrap()));
    }
}

#[test]
fn with_a_client_ca_only_its_callers_are_served_and_it_is_reloaded() {
    let dir = scratch_dir("files");
    let [ca, first, second] = ["ca", "first", "second"].map(Authority::new);
    write(dir.path(), &ca.issue(5));
    fs::write(dir.path().join("callers.crt"), first.pem()).unwrap();
    let mut serve = serve_from(dir.path());
    serve.arg("--client-ca=callers.crt");
    let server = Server::spawn(serve).ready();
    let is_served =
        |caller: Option<Pair>| pki::call(server.port, &ca.pem(), caller.as_ref()).is_ok();

    assert!(is_served(Some(first.issue(5))));
    assert!(
        !is_served(None) && !is_served(Some(second.issue(5))) && !is_served(Some(first.issue(-1)))
    );

    fs::write(dir.path().join("callers.crt"), second.pem()).unwrap();
    eventually("the second CA is trusted", || {
        is_served(Some(second.issue(5)))
    });
    let renewed = ca.issue(9);
    write(dir.path(), &renewed);
    eventually("the new pair is served", || {
        server.expiry("serving") == pki::expiry(&renewed.certificate)
    });
    assert!(is_served(Some(second.issue(5))));
    assert!(!is_served(None) && !is_served(Some(first.issue(5))));
}
