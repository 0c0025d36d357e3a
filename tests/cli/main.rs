//! The real binary, as its users run it.

#[path = "../common/mod.rs"]
mod common;

mod convert;
mod counting;
mod formats;
mod golden;
mod inputs;
mod job;
mod kept;
mod lists;
mod mahout;
mod memory;
mod model;
mod replacing;
mod unattended;
