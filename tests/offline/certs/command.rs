use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::path::Path;

use weir_lab::{Output, command, run, scratch_dir};
use x509_parser::prelude::GeneralName;

use super::pki;

fn certs(dir: &Path, arguments: &[&str]) -> Output {
    run(command(super::WEIR)
        .args(["certs", "--dir"])
        .arg(dir)
        .args(arguments))
}

fn read(dir: &Path, name: &str) -> String {
    fs::read_to_string(dir.join(name)).unwrap()
}

#[test]
fn it_writes_a_ca_and_a_certificate_for_names_and_addresses_with_a_private_key_file() {
    let scratch = scratch_dir("certs");
    let dir = scratch.path().join("not/yet there");
    certs(
        &dir,
        &[
            "--host",
            "Weir.Example.svc.",
            "10.0.0.1",
            "--host",
            "[::1]",
            "--days",
            "2",
        ],
    )
    .ok();

    let mut names: Vec<_> = fs::read_dir(&dir)
        .unwrap()
        .map(|entry| entry.unwrap().file_name())
        .collect();
    names.sort();
    assert_eq!(names, ["ca.crt", "tls.crt", "tls.key"]);
    assert_eq!(
        dir.join("tls.key").metadata().unwrap().permissions().mode() & 0o777,
        0o600
    );

    let [ca, own] = ["ca.crt", "tls.crt"].map(|name| pki::der(&read(&dir, name)));
    let [ca, own] = [&ca, &own].map(|der| x509_parser::parse_x509_certificate(der).unwrap().1);
    own.verify_signature(Some(ca.public_key())).unwrap();
    assert_eq!(own.validity().time_to_expiration().unwrap().whole_days(), 1);
    assert_eq!(
        own.subject_alternative_name()
            .unwrap()
            .unwrap()
            .value
            .general_names,
        [
            GeneralName::DNSName("weir.example.svc"),
            GeneralName::IPAddress(&[10, 0, 0, 1]),
            GeneralName::IPAddress(&std::net::Ipv6Addr::LOCALHOST.octets()),
        ]
    );
}

#[test]
fn files_that_exist_are_replaced_only_with_force() {
    let scratch = scratch_dir("certs");
    let dir = scratch.path();
    fs::write(dir.join("tls.key"), "precious").unwrap();

    let refused = certs(dir, &["--host", "localhost"]);
    assert_eq!(refused.code, 2);
    assert!(
        refused.stderr.contains("tls.key exists; --force"),
        "{refused}"
    );
    assert_eq!(read(dir, "tls.key"), "precious");
    assert!(!dir.join("ca.crt").exists());

    certs(dir, &["--host", "localhost", "--force"]).ok();
    assert!(read(dir, "tls.key").contains("PRIVATE KEY"));
    assert_eq!(
        dir.join("tls.key").metadata().unwrap().permissions().mode() & 0o777,
        0o600
    );
}

#[test]
fn a_url_or_a_port_is_not_taken_for_a_host() {
    let scratch = scratch_dir("certs");
    for host in ["https://weir", "weir:443", "", "wéir"] {
        let refused = certs(scratch.path(), &["--host", host]);
        assert_eq!(refused.code, 2);
        assert!(refused.stderr.contains("no scheme or port"), "{refused}");
    }
}
