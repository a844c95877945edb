//! The jars and CRDs of one release of the Flink Kubernetes Operator.

use std::ffi::OsString;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use crate::api::Api;
use crate::crds::{Crds, install_file, wait_until_served};
use crate::fixtures::FLINK_API;
use crate::flink::FLINK_1;
use crate::install::{cached, step};
use crate::jvm::{files_under, flink_lib};
use crate::tools::Tool;
use crate::watchdog::{scratch_dir, write_file};

const DEFAULT_RELEASE: &str = "1.7.0";
const COPY_DEPENDENCIES: &str =
    "org.apache.maven.plugins:maven-dependency-plugin:3.6.1:copy-dependencies";

/// A folder with an operator's jars and, where the release has them, its `*-v1.yml` CRDs.
#[derive(Clone)]
pub struct OperatorRelease {
    files: Vec<PathBuf>,
    version: String,
}

impl OperatorRelease {
    /// What `WEIR_LAB_OPERATOR` names: a version on Maven Central, or a folder's absolute path.
    pub fn chosen() -> Self {
        let choice = std::env::var("WEIR_LAB_OPERATOR")
            .ok()
            .filter(|choice| !choice.is_empty());
        let folder = match choice.as_deref().unwrap_or(DEFAULT_RELEASE) {
            folder if folder.contains('/') => PathBuf::from(folder),
            version => cached(&format!("operator-{version}"), |folder| {
                fetch(version, folder)
            }),
        };
        let mut files = files_under(&folder);
        files.sort();
        let Some(version) = files.iter().find_map(|file| operator_version(file)) else {
            panic!(
                "{} holds no flink-kubernetes-operator-VERSION.jar",
                folder.display()
            );
        };
        Self {
            version: version.to_owned(),
            files,
        }
    }

    /// Such as `1.7.0`.
    pub fn version(&self) -> &str {
        &self.version
    }

    /// The 7 of `1.7.0`.
    pub fn minor(&self) -> u32 {
        let minor = self
            .version
            .split('.')
            .nth(1)
            .and_then(|minor| minor.parse().ok());
        minor.expect("a version such as 1.7.0")
    }

    /// A Flink release that this operator supports, and its name in `spec.flinkVersion`.
    pub fn flink(&self) -> (&'static str, &'static str) {
        if self.minor() < 10 {
            ("1.18.1", "v1_18")
        } else {
            (FLINK_1, "v1_20")
        }
    }

    /// In the image's order: both of the operator's own jars replace classes of its dependencies.
    pub(crate) fn class_path(&self) -> OsString {
        let mut jars: Vec<_> = self
            .files
            .iter()
            .filter(|file| name(file).ends_with(".jar"))
            .cloned()
            .collect();
        jars.sort_by_key(|jar| {
            (
                !name(jar).starts_with("flink-kubernetes-standalone"),
                operator_version(jar).is_none(),
            )
        });
        // Newer releases leave the choice of a logging library to their image.
        let logging = files_under(&flink_lib(self.flink().0)).into_iter();
        jars.extend(logging.filter(|jar| name(jar).starts_with("log4j-")));
        std::env::join_paths(jars).expect("a valid class path")
    }

    pub(crate) fn install_crds(&self, api: &Api) {
        let is_crd = |file: &&PathBuf| name(file).ends_with(".flink.apache.org-v1.yml");
        let files: Vec<_> = self.files.iter().filter(is_crd).collect();
        if files.is_empty() {
            return Crds::Flink.install(api, false);
        }
        files.iter().for_each(|file| install_file(api, file));
        for kind in ["FlinkDeployment", "FlinkSessionJob"] {
            wait_until_served(api, FLINK_API, kind);
        }
    }
}

fn name(file: &Path) -> &str {
    file.file_name()
        .and_then(|name| name.to_str())
        .unwrap_or_default()
}

fn operator_version(file: &Path) -> Option<&str> {
    let version = name(file)
        .strip_prefix("flink-kubernetes-operator-")?
        .strip_suffix(".jar")?;
    version
        .starts_with(|c: char| c.is_ascii_digit())
        .then(|| version.trim_end_matches("-shaded"))
}

fn fetch(version: &str, folder: &Path) {
    let dependencies = ["flink-kubernetes-operator", "flink-kubernetes-standalone"].map(|artifact| {
        format!("<dependency><groupId>org.apache.flink</groupId><artifactId>{artifact}</artifactId><version>{version}</version></dependency>")
    });
    // The operator's own parent pins the versions of what it depends on.
    let pom = format!(
        "<project><modelVersion>4.0.0</modelVersion>\
         <groupId>dev.weir</groupId><artifactId>lab</artifactId><version>0</version>\
         <dependencyManagement><dependencies><dependency>\
         <groupId>org.apache.flink</groupId><artifactId>flink-kubernetes-operator</artifactId>\
         <version>{version}</version><type>pom</type><scope>import</scope>\
         </dependency></dependencies></dependencyManagement>\
         <dependencies>{}</dependencies></project>",
        dependencies.concat()
    );
    let project = scratch_dir("maven");
    let mut maven = Command::new(Tool::Maven.path());
    maven.args([
        "-B",
        "-ntp",
        COPY_DEPENDENCIES,
        "-DincludeScope=runtime",
        "-f",
    ]);
    maven.arg(write_file(project.path(), "pom.xml", pom));
    maven.arg(format!("-DoutputDirectory={}", folder.display()));
    if std::env::var_os("JAVA_HOME").is_none() {
        let java = fs::canonicalize(Tool::Java.path()).expect("find the JDK");
        maven.env(
            "JAVA_HOME",
            java.ancestors().nth(2).expect("the JDK's folder"),
        );
    }
    step(
        &format!("fetching the Flink operator {version} from Maven Central"),
        maven,
    );

    let mut unpack = Tool::Jar.command();
    unpack.current_dir(folder).arg("-xf");
    unpack
        .arg(format!("flink-kubernetes-operator-api-{version}.jar"))
        .arg("META-INF/fabric8");
    step("unpacking the operator's CRDs", unpack);
}
