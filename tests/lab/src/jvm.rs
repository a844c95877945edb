//! Flink's jars, and JVMs that take little CPU.

use std::fmt::Display;
use std::fs;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::path::{Path, PathBuf};
use std::process::Command;

use crate::install::{cached, pip, python, step};
use crate::process::{command, run};
use crate::tools::Tool;
use crate::watchdog::{scratch_dir, write_file};

const JOB_SOURCE: &str = include_str!("../job/Idle.java");
const LOGGING: &str = "\
rootLogger.level = INFO
rootLogger.appenderRef.out.ref = out
appender.out.name = out
appender.out.type = Console
appender.out.layout.type = PatternLayout
appender.out.layout.pattern = %d{HH:mm:ss.SSS} %p %c{1} %m%n
";

/// A JVM that starts fast, logs to its output, and keeps its temporary files in `folder`.
pub(crate) fn java(folder: &Path) -> Command {
    let mut java = command(Tool::Java.path());
    java.current_dir(folder).args([
        "-Xmx512m",
        "-Xshare:auto",
        "-XX:TieredStopAtLevel=1",
        "-XX:+UseSerialGC",
        "-XX:-UsePerfData",
        "-XX:+UnlockDiagnosticVMOptions",
        "-XX:-BytecodeVerificationRemote",
        "-Djava.net.preferIPv4Stack=true",
        "--add-opens=java.base/java.util=ALL-UNNAMED",
        "--add-opens=java.base/java.lang=ALL-UNNAMED",
    ]);
    let logging = write_file(folder, "lab-log4j2.properties", LOGGING);
    java.arg(format!("-Dlog4j.configurationFile={}", logging.display()));
    java.arg(format!("-Djava.io.tmpdir={}", folder.display()));
    java
}

/// An option that lets a JVM resolve this machine's names, to loopback, and no others.
pub(crate) fn loopback_names(folder: &Path) -> String {
    let machine = run(command("uname").arg("-n")).ok();
    let hosts = write_file(folder, "hosts", format!("127.0.0.1 localhost {machine}"));
    format!("-Djdk.net.hosts.file={}", hosts.display())
}

/// Flink's `config.yaml`, or the older `flink-conf.yaml` for values that need no quotes.
pub(crate) fn flink_config<K: Display, V: Display>(
    entries: impl IntoIterator<Item = (K, V)>,
) -> String {
    entries
        .into_iter()
        .map(|(key, value)| format!("{key}: {value}\n"))
        .collect()
}

/// The folder with Flink's runtime and logging jars, from the Flink project's package on PyPI.
pub(crate) fn flink_lib(version: &str) -> PathBuf {
    cached(&format!("flink-{version}"), |lib| {
        let (download, unpacked) = (scratch_dir("download"), scratch_dir("unpacked"));
        // For a source archive pip runs the package's own setup.py, to read its metadata.
        let mut fetch = pip();
        fetch
            .args(["download", "--no-deps", "--no-cache-dir", "-d"])
            .arg(download.path());
        fetch.arg(format!("apache-flink-libraries=={version}"));
        step(&format!("fetching Flink {version} from PyPI"), fetch);

        let archive = files_under(download.path())
            .pop()
            .expect("the archive that pip fetched");
        let is_wheel = archive
            .extension()
            .is_some_and(|extension| extension == "whl");
        let mut unpack = Command::new(python());
        unpack
            .args(["-m", if is_wheel { "zipfile" } else { "tarfile" }, "-e"])
            .arg(archive)
            .arg(unpacked.path());
        step(&format!("unpacking Flink {version}"), unpack);

        fs::create_dir_all(lib).expect("create the folder for Flink's jars");
        for file in files_under(unpacked.path()) {
            let name = file.file_name().unwrap_or_default().to_string_lossy();
            if name.ends_with(".jar")
                && (name.starts_with("flink-dist") || name.starts_with("log4j-"))
            {
                fs::copy(&file, lib.join(&*name)).expect("copy a jar into the cache");
            }
        }
    })
}

pub(crate) fn files_under(path: &Path) -> Vec<PathBuf> {
    match fs::read_dir(path) {
        Ok(entries) => entries
            .flatten()
            .flat_map(|entry| files_under(&entry.path()))
            .collect(),
        Err(_) => vec![path.to_owned()],
    }
}

/// The jar of a job that does next to nothing until it is cancelled, built for this Flink version.
/// Its first argument is the job's name.
pub fn job_jar(flink_version: &str) -> PathBuf {
    build_job(flink_version, "Idle", JOB_SOURCE)
}

/// The jar of the one class in `source`. It runs on Java 11, which Flink 1's images have.
pub fn build_job(flink_version: &str, class: &str, source: &str) -> PathBuf {
    let mut source_hash = DefaultHasher::new();
    source.hash(&mut source_hash);
    let folder = cached(
        &format!("job-{flink_version}-{:08x}", source_hash.finish() as u32),
        |folder| {
            let classes = folder.join("classes");
            fs::create_dir_all(&classes).expect("create the folder for the job");
            let mut compile = Tool::Javac.command();
            compile.args([
                "--release",
                "11",
                "-proc:none",
                "-Xlint:all,-classfile,-path",
                "-Werror",
                "-cp",
            ]);
            compile
                .arg(flink_lib(flink_version).join("*"))
                .arg("-d")
                .arg(&classes);
            compile.arg(write_file(folder, &format!("{class}.java"), source));
            step("compiling the lab's job", compile);
            let mut pack = Tool::Jar.command();
            pack.current_dir(folder)
                .args(["-cfe", "job.jar", class, "-C", "classes", "."]);
            step("packing the lab's job", pack);
        },
    );
    folder.join("job.jar")
}
