//! The Flink resources, and how the operator and Flink read their values.

pub mod checkpoints;
pub mod config_map;
pub mod configuration;
pub mod effective;
pub mod entrypoint_args;
pub mod job;
pub mod jvm;
pub mod keys;
pub mod main_container;
pub mod memory;
pub mod operator;
pub mod options;
pub mod periods;
pub mod resource;
pub mod spec;
pub mod uri;
pub mod values;
pub mod version;
pub mod write;
