//! Progress on standard error, where that is a terminal.

use crate::engine::Progress;
use std::collections::HashSet;
use std::sync::Mutex;

use indicatif::{ProgressBar, ProgressDrawTarget, ProgressFinish, ProgressStyle};

/// A bar, and unless it is to be quiet what has been said, which is not said again.
pub struct Bars(ProgressBar, Option<Mutex<HashSet<String>>>);

impl Bars {
    pub fn new(quiet: bool) -> Self {
        let target =
            if quiet { ProgressDrawTarget::hidden() } else { ProgressDrawTarget::stderr() };
        Self(
            ProgressBar::with_draw_target(None, target).with_finish(ProgressFinish::AndClear),
            (!quiet).then(Mutex::default),
        )
    }

    pub fn clear(&self) {
        self.0.finish_and_clear();
    }
}

impl Progress for Bars {
    fn start(&self, stage: &'static str, tasks: Option<usize>) {
        if self.0.is_hidden() {
            return;
        }
        let template = match tasks {
            Some(_) => "{msg:18} [{bar:32}] {pos}/{len} tasks, {elapsed}",
            None => "{msg:18} {spinner} {pos} tasks, {elapsed}",
        };
        if let Ok(style) = ProgressStyle::with_template(template) {
            self.0.set_style(style.progress_chars("=> "));
        }
        self.0.update(|state| {
            state.set_pos(0);
            state.set_len(tasks.unwrap_or(0) as u64);
        });
        self.0.set_message(stage);
    }

    fn say(&self, message: &str) {
        if self
            .1
            .as_ref()
            .is_some_and(|said| said.lock().is_ok_and(|mut said| said.insert(message.into())))
        {
            self.0.suspend(|| super::say(message));
        }
    }

    fn advance(&self) {
        self.0.inc(1);
    }
}
