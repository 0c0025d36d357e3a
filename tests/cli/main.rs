//! The real binary, as its users run it.

#[path = "../common/mod.rs"]
mod common;

mod formats;
mod golden;
mod inputs;
mod job;
mod lists;
mod mahout;
mod replacing;
mod unattended;
