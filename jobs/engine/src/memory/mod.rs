//! One budget for the whole process.
//!
//! A fixed part is the program itself, a twelfth is what the allocator keeps in hand, and a quarter
//! is what running tasks work in, which sets the size of blocks. The rest is a *pool*. Blocks stay
//! in it while there is room, and go to disk when there is none, or when something that must be in
//! memory asks for a [`Reservation`].

mod pool;
mod spill_file;
mod stored;

use std::path::PathBuf;

pub(crate) use pool::Pool;
pub use pool::Reservation;
pub use stored::Stored;

const MIB: usize = 1 << 20;
/// Code, stacks and small buffers.
const FIXED: usize = 12 * MIB;
/// The least and the most that a task works in. A small budget runs fewer tasks at once.
const TASK_BYTES: std::ops::RangeInclusive<usize> = 8 * MIB..=192 * MIB;
/// The least with more than two workers, whose small blocks would leave the allocator full of holes.
const SHARE_OF_MANY: usize = 32 * MIB;
const SMALLEST_BUDGET: usize = 32 * MIB;

/// How much memory an engine may use, and where the rest goes. None of it changes a result.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Memory {
    /// In bytes. By default, 60% of the container's limit, or else of the machine's memory.
    pub budget: Option<usize>,
    /// Where blocks spill. By default, the system's temporary folder, or `/var/tmp` if that is in memory.
    pub temp_dir: Option<PathBuf>,
    /// Whether they are compressed there, which trades time for disk.
    pub compress_spills: bool,
}

impl Memory {
    /// No budget, so that nothing goes to disk.
    pub fn unbounded() -> Self {
        Self { budget: Some(usize::MAX / 4), ..Self::default() }
    }

    /// The budget in force.
    pub fn budget(&self) -> usize {
        self.budget.unwrap_or_else(|| (available() / 5 * 3).max(SMALLEST_BUDGET))
    }
}

fn available() -> usize {
    let Ok(mut system) = sysinfo::System::new() else { return 2 << 30 };
    system.refresh_memory_specifics(sysinfo::MemoryRefreshKind::nothing().with_ram());
    let own = sysinfo::Pid::from_u32(std::process::id());
    let only_own = sysinfo::ProcessesToUpdate::Some(&[own]);
    system.refresh_processes_specifics(only_own, false, sysinfo::ProcessRefreshKind::nothing());
    let containers =
        [system.cgroup_limits(), system.process(own).and_then(sysinfo::Process::cgroup_limits)];
    // Address space runs out well before as much memory has been touched.
    let address_space =
        rustix::process::getrlimit(rustix::process::Resource::As).current.map(|limit| limit / 2);
    let limits =
        containers.into_iter().flatten().map(|limits| limits.total_memory).chain(address_space);
    limits.fold(system.total_memory(), u64::min).try_into().unwrap_or(usize::MAX)
}

/// How a budget is shared out.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Shares {
    pub budget: usize,
    pub workers: usize,
    pub task_bytes: usize,
    pub pool_bytes: usize,
}

impl Shares {
    pub fn new(budget: usize, threads: usize) -> crate::Result<Self> {
        if budget < SMALLEST_BUDGET {
            return Err(crate::Error::Memory {
                budget,
                what: "any job".into(),
                enough: SMALLEST_BUDGET,
            });
        }
        let room_for = |task_bytes| budget / 4 / task_bytes;
        let workers =
            threads.min(room_for(*TASK_BYTES.start()).min(2).max(room_for(SHARE_OF_MANY)));
        let task_bytes = (budget / 4 / workers).min(*TASK_BYTES.end());
        Ok(Self { budget, workers, task_bytes, pool_bytes: budget / 3 * 2 - FIXED })
    }

    /// The smallest budget, in whole MiB, whose pool holds that many bytes.
    pub fn budget_for(pool_bytes: usize) -> usize {
        ((pool_bytes + FIXED).div_ceil(2) * 3).next_multiple_of(MIB).max(SMALLEST_BUDGET)
    }
}
