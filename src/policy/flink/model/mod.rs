//! The Flink resources, and how the operator and Flink read their values.

pub mod checkpoints;
pub mod config_map;
pub mod configuration;
pub mod deployment;
pub mod effective;
pub mod entrypoint_args;
pub mod job;
pub mod jvm;
pub mod main_container;
pub mod memory;
pub mod operator;
pub mod options;
pub mod periods;
pub mod pod_template;
pub mod schema;
pub mod settings;
pub mod spec;
pub mod specs;
pub mod uri;
pub mod values;
pub mod version;
