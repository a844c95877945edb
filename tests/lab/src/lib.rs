//! Real Kubernetes and Flink parts on loopback, for weir's tests, demo and benchmarks.
//!
//! Everything blocks, and panics with the cause and the end of the relevant log when it fails.
//! No process or scratch file outlives the calling process, however that ends.
//!
//! ```no_run
//! use weir_lab::{ControlPlane, Weir, fixtures};
//!
//! let plane = ControlPlane::shared();
//! let namespace = plane.namespace("delete");
//! let weir = Weir::at("target/debug/weir").cluster(plane).start();
//! weir.register(plane, &namespace);
//!
//! let api = plane.admin();
//! let cluster = fixtures::deploy(&api, &fixtures::session_cluster(&namespace, "etl"));
//! api.create(&fixtures::session_job(&namespace, "orders", "etl")).ok();
//! assert!(api.delete(&cluster).message().contains("blocked-delete"));
//! ```

mod api;
mod argo_app;
mod argo_cd;
mod control_plane;
mod crds;
mod fake_server;
pub mod fixtures;
mod flink;
mod flink_rest;
mod http;
mod image_mirror;
mod install;
mod isolated_network;
mod jvm;
mod kubeconfig;
mod kubelet;
mod operator;
mod operator_release;
mod pki;
mod ports;
mod process;
mod registration;
mod sarif;
mod spark_operator;
mod tools;
pub mod twins;
mod values;
mod wait;
mod watchdog;
mod weir;
mod yaml;

pub use api::{Api, object, text};
pub use argo_app::ArgoApp;
pub use argo_cd::ArgoCd;
pub use control_plane::{ControlPlane, ControlPlaneBuilder};
pub use crds::{Crds, upstream_examples};
pub use fake_server::{Answer, FakeServer, Request};
pub use flink::{FLINK_1, FLINK_2, Flink, FlinkBuilder};
pub use flink_rest::FlinkRest;
pub use http::{Http, Reply};
pub use image_mirror::{image_mirror, mirrored};
pub use jvm::{build_job, job_jar};
pub use kubeconfig::anonymous_kubeconfig;
pub use kubelet::Kubelet;
pub use operator::Operator;
pub use operator_release::OperatorRelease;
pub use ports::free_port;
pub use process::{Output, Process, Signal, command, run, run_with_input};
pub use registration::Registration;
pub use sarif::sarif_faults;
pub use spark_operator::{SPARK_OPERATOR, SparkOperator, SparkRelease};
pub use tools::{Tool, terraform_plugins};
pub use values::{changed, says};
pub use wait::{PATIENCE, Turn, cpu_turn, eventually, eventually_some, within};
pub use watchdog::scratch_dir;
pub use weir::{Weir, WeirBuilder};
pub use yaml::yaml_documents;
