//! How Flink divides a process's memory, as the releases inside the operator (1.17 to 1.20) do it.

use super::*;

pub const MIB: u64 = 1 << 20;
const UNLIMITED: u64 = i64::MAX as u64;

pub enum Misfit {
    /// Neither a total nor the parts are given.
    Unsized,
    Setting(Box<Diagnostic>),
    /// The parts of Flink's memory, or of the process's, need more than its total.
    NoRoom,
    /// All else is fixed. This part, what is left for it, and its bound.
    Shortage(&'static str, Bytes, Bytes),
    Excess(&'static str, Bytes, Bytes),
}

type Outcome<T> = Result<T, Misfit>;

/// Its sizes take the place of the configuration's.
#[derive(Clone, Copy)]
pub struct Memory<'a> {
    pub draft: &'a Draft<'a>,
    pub process: Process,
    pub total: Option<u64>,
    pub flink: Option<u64>,
    pub job_manager_heap: Option<u64>,
}

/// A fraction of a total, and its least and greatest size.
struct Share(f64, u64, u64);

impl Share {
    fn of(&self, total: u64) -> u64 {
        multiply(total, self.0).clamp(self.1, self.2)
    }

    /// The total of which `rest` is everything else.
    fn added_to(&self, rest: u64) -> u64 {
        sum([rest, Self(self.0 / (1.0 - self.0), self.1, self.2).of(rest)])
    }

    fn admits(&self, part: &'static str, left: u64) -> Outcome<()> {
        match *self {
            Self(_, min, _) if left < min => Err(Misfit::Shortage(part, Bytes(left), Bytes(min))),
            Self(_, _, max) if left > max => Err(Misfit::Excess(part, Bytes(left), Bytes(max))),
            _ => Ok(()),
        }
    }
}

impl<'a> Memory<'a> {
    /// `heap.size` or `heap.mb`, from before Flink 1.11, is the JobManager's heap to the validator.
    pub fn when_validated(draft: &'a Draft, process: Process) -> Self {
        let legacy = |end| draft.config.get(&format!("{}heap.{end}", process.prefix()));
        let heap = legacy("size")
            .map(String::from)
            .or_else(|| Some(format!("{}m", legacy("mb")?)));
        let job_manager_heap = heap.and_then(|it| values::memory_size(&it));
        Self {
            draft,
            process,
            total: None,
            flink: None,
            job_manager_heap,
        }
    }

    /// Deployment takes that for the size of either process. `None` if the size cannot be read.
    pub fn when_deployed(draft: &'a Draft, process: Process) -> Option<Self> {
        let memory = Self {
            draft,
            process,
            total: None,
            flink: None,
            job_manager_heap: None,
        };
        let total = match draft.amount(process, "memory") {
            Some(size) => Some(values::resource_memory(&size)?),
            None if draft.has_key(&memory.key("process.size")) => None,
            None => Self::when_validated(draft, process).job_manager_heap,
        };
        Some(Self { total, ..memory })
    }

    /// The process's size, and the heap that Flink passes as `-Xms` and `-Xmx`.
    pub fn layout(self) -> Outcome<(u64, u64)> {
        let total = self.given_or(self.total, "process.size")?;
        let metaspace = self.size("jvm-metaspace.size")?.unwrap_or(256 * MIB);
        let overhead = self.share("jvm-overhead", 192 * MIB, 1024 * MIB)?;
        let Some(total) = total else {
            let (flink, heap) = self.divide()?;
            return Ok((overhead.added_to(sum([flink, metaspace])), heap));
        };
        let (_, heap) = match self.divide() {
            Err(Misfit::Unsized) => {
                let flink = Some(less(total, [metaspace, overhead.of(total)])?);
                Self { flink, ..self }.divide()?
            }
            Ok(sizes) => overhead
                .admits("JVM overhead", less(total, [sizes.0, metaspace])?)
                .and(Ok(sizes))?,
            misfit => misfit?,
        };
        Ok((total, heap))
    }

    /// Flink's own memory and the heap within it, if they follow from something other than the process's size.
    pub fn divide(self) -> Outcome<(u64, u64)> {
        let flink = self.given_or(self.flink, "flink.size")?;
        if self.process == Process::TaskManager {
            return self.task_manager(flink);
        }
        let heap = self.size("heap.size")?.or(self.job_manager_heap);
        let fixed = self.size("off-heap.size")?;
        let off_heap = fixed.unwrap_or(128 * MIB);
        match (heap, flink) {
            (None, None) => Err(Misfit::Unsized),
            (Some(heap), None) => Ok((sum([heap, off_heap]), heap)),
            (None, Some(flink)) if flink > off_heap => Ok((flink, flink - off_heap)),
            (None, Some(_)) => Err(Misfit::NoRoom),
            (Some(heap), Some(flink)) => {
                Share(0.0, fixed.unwrap_or(0), fixed.unwrap_or(UNLIMITED))
                    .admits("off-heap memory", less(flink, [heap])?)?;
                Ok((flink, heap))
            }
        }
    }

    fn task_manager(self, flink: Option<u64>) -> Outcome<(u64, u64)> {
        let framework_heap = self.size("framework.heap.size")?.unwrap_or(128 * MIB);
        let fixed = sum([
            framework_heap,
            self.size("framework.off-heap.size")?.unwrap_or(128 * MIB),
            self.size("task.off-heap.size")?.unwrap_or(0),
        ]);
        let (task_heap, managed) = (self.size("task.heap.size")?, self.size("managed.size")?);
        let Some(flink) = flink else {
            let (task_heap, managed) = task_heap.zip(managed).ok_or(Misfit::Unsized)?;
            let flink = self.network()?.added_to(sum([fixed, task_heap, managed]));
            return Ok((flink, sum([framework_heap, task_heap])));
        };
        let managed = match managed {
            Some(managed) => managed,
            None => multiply(flink, self.fraction("managed.fraction", 0.4)?),
        };
        let network = self.network()?;
        let left = less(
            flink,
            [fixed, managed, task_heap.unwrap_or(network.of(flink))],
        )?;
        if task_heap.is_some() {
            network.admits("network memory", left)?;
        }
        Ok((flink, sum([framework_heap, task_heap.unwrap_or(left)])))
    }

    fn network(self) -> Outcome<Share> {
        let (draft, key) = (self.draft, "taskmanager.network.numberOfBuffers");
        let is_set = |end| draft.has_key(&self.key(&format!("network.{end}")));
        let Some(count) = draft
            .config
            .get(key)
            .filter(|_| !["fraction", "min", "max"].into_iter().any(is_set))
        else {
            return self.share("network", 64 * MIB, UNLIMITED);
        };
        let count: u32 = count
            .parse()
            .map_err(|_| draft.malformed(key, Type::INTEGER))?;
        let size = self
            .size("segment-size")?
            .unwrap_or(32 << 10)
            .saturating_mul(count.into());
        Ok(Share(0.0, size, size))
    }

    fn share(self, part: &str, min: u64, max: u64) -> Outcome<Share> {
        let ends @ [fraction, low, high] =
            &["fraction", "min", "max"].map(|end| format!("{part}.{end}"));
        let share = Share(
            self.fraction(fraction, 0.1)?,
            self.size(low)?.unwrap_or(min),
            self.size(high)?.unwrap_or(max),
        );
        if share.1 <= share.2 {
            return Ok(share);
        }
        let (draft, [_, low, high]) = (self.draft, ends.each_ref().map(|end| self.key(end)));
        Err(match draft.has_key(&low) {
            true => draft.at_key(
                &low,
                format!("it is above {high}"),
                "lower it, or raise that key",
            ),
            false => draft.at_key(
                &high,
                format!("it is below {low}"),
                "raise it, or lower that key",
            ),
        })?
    }

    /// The name under which an option is set, or else its present one.
    pub fn key(self, end: &str) -> String {
        let key = [self.process.prefix(), "memory.", end].concat();
        let older = match end.split_once('.') {
            Some(("network", end)) => ["taskmanager.network.memory.", end].concat(),
            Some(("managed", "size")) => "taskmanager.memory.size".into(),
            _ => return key,
        };
        if !self.draft.has_key(&key) && self.draft.has_key(&older) {
            older
        } else {
            key
        }
    }

    fn given_or(self, given: Option<u64>, end: &str) -> Outcome<Option<u64>> {
        if given.is_some() {
            Ok(given)
        } else {
            self.size(end)
        }
    }

    pub fn size(self, end: &str) -> Outcome<Option<u64>> {
        let key = self.key(end);
        match self.draft.config.get(&key).map(values::memory_size) {
            Some(None) => Err(self.draft.malformed(&key, Type::MEMORY_SIZE))?,
            size => Ok(size.flatten()),
        }
    }

    /// Flink keeps a fraction in 32 bits.
    fn fraction(self, end: &str, default: f64) -> Outcome<f64> {
        let key = self.key(end);
        let number = self
            .draft
            .config
            .get(&key)
            .map_or(Some(default), values::number);
        match number.map(|it| it as f32) {
            Some(fraction @ 0.0..1.0) => Ok(fraction.into()),
            _ => Err(self.draft.at_value(
                &key,
                "{} is not a fraction",
                "use a number that is at least 0 and below 1",
            ))?,
        }
    }
}

impl From<Diagnostic> for Misfit {
    fn from(problem: Diagnostic) -> Self {
        Self::Setting(problem.into())
    }
}

fn sum<const N: usize>(parts: [u64; N]) -> u64 {
    parts.into_iter().fold(0, u64::saturating_add)
}

fn less<const N: usize>(total: u64, parts: [u64; N]) -> Outcome<u64> {
    total.checked_sub(sum(parts)).ok_or(Misfit::NoRoom)
}

/// Flink multiplies by the factor's shortest decimal form, exactly, and drops the fraction of a byte.
fn multiply(bytes: u64, factor: f64) -> u64 {
    let decimal = factor.abs().to_string();
    let (whole, fraction) = decimal.split_once('.').unwrap_or((&decimal, ""));
    let product = || {
        let digits: u128 = [whole, fraction].concat().parse().ok()?;
        Some(digits.checked_mul(bytes.into())? / 10_u128.checked_pow(fraction.len() as u32)?)
    };
    product().map_or(0, |it| it.try_into().unwrap_or(UNLIMITED))
}
