//! How Flink divides a process's memory, as the releases inside the operator (1.17 to 1.20) do it.

mod bytes;

pub use bytes::{Bytes, least_that_fits};
use bytes::{MIB, UNLIMITED, multiply, sum};

use super::effective::{EffectiveConfig, Entry};
use super::options::Type;
use super::values;

#[derive(Clone, Copy, Debug, PartialEq, Eq, strum::Display)]
pub enum Process {
    JobManager,
    TaskManager,
}

/// The full name of an option that both processes have.
macro_rules! key {
    ($process:expr, $end:literal) => {
        match $process {
            Process::JobManager => concat!("jobmanager.memory.", $end),
            Process::TaskManager => concat!("taskmanager.memory.", $end),
        }
    };
}

impl Process {
    pub const BOTH: [Self; 2] = [Self::JobManager, Self::TaskManager];

    /// Its part of a spec.
    pub fn field(self) -> &'static str {
        ["jobManager", "taskManager"][self as usize]
    }

    pub fn kubernetes_prefix(self) -> &'static str {
        ["kubernetes.jobmanager.", "kubernetes.taskmanager."][self as usize]
    }

    /// What starts a key that sets a variable in its container.
    pub fn variable_prefix(self) -> &'static str {
        [
            "containerized.master.env.",
            "containerized.taskmanager.env.",
        ][self as usize]
    }
    pub fn size_key(self) -> &'static str {
        key!(self, "process.size")
    }

    pub fn flink_size_key(self) -> &'static str {
        key!(self, "flink.size")
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Layout {
    pub process: u64,
    /// What Flink passes as `-Xms` and `-Xmx`.
    pub heap: u64,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Misfit<'a> {
    /// Neither a total nor the parts are given.
    Unsized,
    Malformed(Entry<'a>, Type),
    /// A fraction that is not at least 0 and below 1.
    Fraction(Entry<'a>),
    MinAboveMax {
        min: &'a str,
        max: &'a str,
    },
    /// The parts of Flink's memory, or of the process's, need more than its total.
    NoRoom,
    /// Every other part is fixed, and what they leave for this one is not what it may have.
    Remainder {
        part: &'static str,
        left: u64,
        min: u64,
        max: u64,
    },
}

impl Misfit<'_> {
    /// Whether a larger total could mend it.
    pub fn is_shortage(self) -> bool {
        match self {
            Self::Remainder { left, min, .. } => left < min,
            other => other == Self::NoRoom,
        }
    }
}

type Outcome<'a, T> = Result<T, Misfit<'a>>;

/// Sizes that take the place of the configuration's.
#[derive(Clone, Copy, Debug, Default)]
pub struct Given {
    pub process: Option<u64>,
    pub flink: Option<u64>,
    pub job_manager_heap: Option<u64>,
}

pub struct Memory<'a, 'c> {
    pub config: &'c EffectiveConfig<'a>,
    pub process: Process,
}

/// A share of a total, within bounds.
struct Share {
    fraction: f64,
    min: u64,
    max: u64,
}

impl Share {
    fn of(&self, total: u64) -> u64 {
        multiply(total, self.fraction).clamp(self.min, self.max)
    }

    /// The share of a total of which `rest` is everything else.
    fn beside(&self, rest: u64) -> u64 {
        multiply(rest, self.fraction / (1.0 - self.fraction)).clamp(self.min, self.max)
    }

    fn admits(&self, part: &'static str, left: u64) -> Outcome<'static, ()> {
        let Self { min, max, .. } = *self;
        let fits = (min..=max).contains(&left);
        fits.then_some(()).ok_or(Misfit::Remainder {
            part,
            left,
            min,
            max,
        })
    }
}

impl<'a> Memory<'a, '_> {
    pub fn layout(&self, given: Given) -> Outcome<'a, Layout> {
        let total = self.given_or(given.process, self.process.size_key())?;
        let metaspace = self.size(&[key!(self.process, "jvm-metaspace.size")])?;
        let metaspace = metaspace.unwrap_or(256 * MIB);
        let overhead = self.share(
            (&[key!(self.process, "jvm-overhead.fraction")], 0.1),
            (&[key!(self.process, "jvm-overhead.min")], 192 * MIB),
            (&[key!(self.process, "jvm-overhead.max")], 1024 * MIB),
        )?;
        let (flink, heap) = match (self.divide(given), total) {
            (Err(Misfit::Unsized), Some(process)) => {
                let flink = Some(less(process, [metaspace, overhead.of(process)])?);
                let (_, heap) = self.divide(Given { flink, ..given })?;
                return Ok(Layout { process, heap });
            }
            (divided, _) => divided?,
        };
        let process = match total {
            Some(total) => {
                overhead.admits("JVM overhead", less(total, [flink, metaspace])?)?;
                total
            }
            None => sum([flink, metaspace, overhead.beside(sum([flink, metaspace]))]),
        };
        Ok(Layout { process, heap })
    }

    /// Flink's own memory and the heap within it, if they follow from something other than the process's size.
    pub fn divide(&self, given: Given) -> Outcome<'a, (u64, u64)> {
        let flink = self.given_or(given.flink, self.process.flink_size_key())?;
        match self.process {
            Process::JobManager => self.job_manager(flink, given.job_manager_heap),
            Process::TaskManager => self.task_manager(flink),
        }
    }

    fn given_or(&self, given: Option<u64>, key: &'a str) -> Outcome<'a, Option<u64>> {
        given.map_or_else(|| self.size(&[key]), |size| Ok(Some(size)))
    }

    /// The size that `heap.size` or `heap.mb` gives, from before Flink 1.11.
    pub fn legacy_heap(&self) -> Option<u64> {
        let [size, mebibytes] = match self.process {
            Process::JobManager => ["jobmanager.heap.size", "jobmanager.heap.mb"],
            Process::TaskManager => ["taskmanager.heap.size", "taskmanager.heap.mb"],
        };
        match self.config.get(size) {
            Some(size) => values::memory_size(size),
            None => values::memory_size(&format!("{}m", self.config.get(mebibytes)?)),
        }
    }

    fn job_manager(&self, flink: Option<u64>, heap: Option<u64>) -> Outcome<'a, (u64, u64)> {
        let heap = self.size(&["jobmanager.memory.heap.size"])?.or(heap);
        let fixed_off_heap = self.size(&["jobmanager.memory.off-heap.size"])?;
        let off_heap = fixed_off_heap.unwrap_or(128 * MIB);
        match (heap, flink) {
            (None, None) => Err(Misfit::Unsized),
            (Some(heap), None) => Ok((sum([heap, off_heap]), heap)),
            (None, Some(flink)) if flink > off_heap => Ok((flink, flink - off_heap)),
            (None, Some(_)) => Err(Misfit::NoRoom),
            (Some(heap), Some(flink)) => {
                let left = less(flink, [heap])?;
                if let Some(fixed) = fixed_off_heap {
                    exactly(fixed).admits("off-heap memory", left)?;
                }
                Ok((flink, heap))
            }
        }
    }

    fn task_manager(&self, flink: Option<u64>) -> Outcome<'a, (u64, u64)> {
        let size_or = |key, default| Ok(self.size(&[key])?.unwrap_or(default));
        let framework_heap = size_or("taskmanager.memory.framework.heap.size", 128 * MIB)?;
        let fixed = sum([
            framework_heap,
            size_or("taskmanager.memory.framework.off-heap.size", 128 * MIB)?,
            size_or("taskmanager.memory.task.off-heap.size", 0)?,
        ]);
        let task_heap = self.size(&["taskmanager.memory.task.heap.size"])?;
        let managed = self.size(&["taskmanager.memory.managed.size", "taskmanager.memory.size"])?;
        let Some(flink) = flink else {
            let (task_heap, managed) = task_heap.zip(managed).ok_or(Misfit::Unsized)?;
            let rest = sum([fixed, task_heap, managed]);
            let flink = sum([rest, self.network()?.beside(rest)]);
            return Ok((flink, sum([framework_heap, task_heap])));
        };
        let managed = match managed {
            Some(managed) => managed,
            None => multiply(
                flink,
                self.fraction(&["taskmanager.memory.managed.fraction"], 0.4)?,
            ),
        };
        let network = self.network()?;
        let task_heap = match task_heap {
            Some(task_heap) => {
                network.admits("network memory", less(flink, [fixed, managed, task_heap])?)?;
                task_heap
            }
            None => less(flink, [fixed, managed, network.of(flink)])?,
        };
        Ok((flink, sum([framework_heap, task_heap])))
    }

    fn network(&self) -> Outcome<'a, Share> {
        let fraction = [
            "taskmanager.memory.network.fraction",
            "taskmanager.network.memory.fraction",
        ];
        let min = [
            "taskmanager.memory.network.min",
            "taskmanager.network.memory.min",
        ];
        let max = [
            "taskmanager.memory.network.max",
            "taskmanager.network.memory.max",
        ];
        let is_set = |names: &[&'a str; 2]| self.config.option(names).is_some();
        match self.config.option(&["taskmanager.network.numberOfBuffers"]) {
            Some(buffers) if ![fraction, min, max].iter().any(is_set) => {
                let count = buffers.value.parse::<u32>();
                let count = count.map_err(|_| Misfit::Malformed(buffers, Type::INTEGER))?;
                let segment = self.size(&["taskmanager.memory.segment-size"])?;
                Ok(exactly(
                    segment.unwrap_or(32 << 10).saturating_mul(count.into()),
                ))
            }
            _ => self.share((&fraction, 0.1), (&min, 64 * MIB), (&max, UNLIMITED)),
        }
    }

    /// Each argument is an option's names and its default.
    fn share(
        &self,
        fraction: (&[&'a str], f32),
        min: (&[&'a str], u64),
        max: (&[&'a str], u64),
    ) -> Outcome<'a, Share> {
        let share = Share {
            fraction: self.fraction(fraction.0, fraction.1)?,
            min: self.size(min.0)?.unwrap_or(min.1),
            max: self.size(max.0)?.unwrap_or(max.1),
        };
        if share.min > share.max {
            let written = |names: &[&'a str]| {
                self.config
                    .option(names)
                    .map_or(names[0], |entry| entry.key)
            };
            return Err(Misfit::MinAboveMax {
                min: written(min.0),
                max: written(max.0),
            });
        }
        Ok(share)
    }

    fn size(&self, names: &[&'a str]) -> Outcome<'a, Option<u64>> {
        let read = |entry: Entry<'a>| {
            values::memory_size(entry.value).ok_or(Misfit::Malformed(entry, Type::MEMORY_SIZE))
        };
        self.config.option(names).map(read).transpose()
    }

    /// Flink keeps a fraction in 32 bits.
    fn fraction(&self, names: &[&'a str], default: f32) -> Outcome<'a, f64> {
        let Some(entry) = self.config.option(names) else {
            return Ok(default.into());
        };
        let number = values::number(entry.value).map(|number| number as f32);
        let fraction = number.filter(|fraction| (0.0..1.0).contains(fraction));
        fraction.map(f64::from).ok_or(Misfit::Fraction(entry))
    }
}

fn exactly(size: u64) -> Share {
    Share {
        fraction: 0.0,
        min: size,
        max: size,
    }
}

fn less<const N: usize>(total: u64, parts: [u64; N]) -> Outcome<'static, u64> {
    total.checked_sub(sum(parts)).ok_or(Misfit::NoRoom)
}
