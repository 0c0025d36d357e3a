//! How a command runs. None of it changes a result.

use std::num::NonZeroUsize;
use std::path::PathBuf;
use std::sync::Arc;

use crate::engine::{Cancel, Memory, Plan};
use crate::formats::store::require_local;
use crate::{Engine, Result};

use crate::cli::progress::Bars;

/// Under this budget, what the allocator keeps in hand would be a large part of it.
const TIGHT_BUDGET: usize = 2 << 30;

#[derive(Default)]
pub struct Running {
    pub threads: Option<NonZeroUsize>,
    pub memory: Memory,
    pub plan: Plan,
    pub quiet: bool,
    pub verbose: bool,
    pub summary: Option<PathBuf>,
}

impl Running {
    /// For the command, whose process is its own.
    pub fn engine(&self, cancel: Cancel) -> Result<(Engine, Arc<Bars>)> {
        if let budget @ ..TIGHT_BUDGET = self.memory.budget() {
            super::allocator::stay_within(budget);
        }
        self.guest_engine(cancel)
    }

    /// This leaves the allocator alone. The progress bar goes when it is dropped.
    pub fn guest_engine(&self, cancel: Cancel) -> Result<(Engine, Arc<Bars>)> {
        let mut memory = self.memory.clone();
        memory.temp_dir =
            memory.temp_dir.map(|path| require_local(&path, "--temp-dir")).transpose()?;
        let bars = Arc::new(Bars::new(self.quiet));
        let engine = Engine::with_memory(self.threads, memory)?.with_plan(self.plan);
        Ok((engine.with_progress(bars.clone()).with_cancel(cancel), bars))
    }
}
