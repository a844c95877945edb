//! Real Kubernetes and Flink parts on loopback.
