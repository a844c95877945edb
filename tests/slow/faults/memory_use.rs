//! A process's resident memory, from Linux's /proc.

pub struct MemoryUse {
    pub now_mib: f64,
    pub peak_mib: f64,
}

impl MemoryUse {
    pub fn of(pid: u32) -> Self {
        let status = std::fs::read_to_string(format!("/proc/{pid}/status"));
        let status = status.expect("the status of a process that runs");
        let mib = |field: &str| {
            let line = status.lines().find_map(|line| line.strip_prefix(field));
            let kib = line.and_then(|line| line.trim_end_matches("kB").trim().parse::<f64>().ok());
            kib.expect("the memory of a process that runs") / 1024.0
        };
        Self {
            now_mib: mib("VmRSS:"),
            peak_mib: mib("VmHWM:"),
        }
    }
}
