//! What a JobManager says of one job's checkpoints.
