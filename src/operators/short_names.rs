//! What kubectl accepts for each of the operators' kinds, from their CRDs.

/// Each short name, with its kind in lower case.
pub const SHORT_NAMES: [(&str, &str); 7] = [
    ("flinkdep", "flinkdeployment"),
    ("sessionjob", "flinksessionjob"),
    ("flinksnp", "flinkstatesnapshot"),
    ("flinkbgdep", "flinkbluegreendeployment"),
    ("sparkapp", "sparkapplication"),
    ("sparkcluster", "sparkcluster"),
    ("scheduledsparkapp", "scheduledsparkapplication"),
];
