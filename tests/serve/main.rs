//! `itemcf serve`: the real binary, on loopback.

mod access;
mod answers;
#[path = "../common/mod.rs"]
mod common;
mod limits;
mod page;
mod reloading;
mod server;
