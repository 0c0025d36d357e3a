//! The real binary, as its users run it.

#[path = "../common/mod.rs"]
mod common;
#[path = "../common/purchases.rs"]
mod purchases;

mod convert;
mod counting;
mod evaluate;
mod exports;
mod formats;
mod golden;
mod half_life;
mod inputs;
mod job;
mod kept;
mod lists;
mod mahout;
mod manual;
mod memory;
mod model;
mod replacing;
mod report;
mod tune;
mod unattended;
