//! The real binary, as its users run it.

#[path = "../common/mod.rs"]
mod common;

mod job;
mod replacing;
