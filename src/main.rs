//! The `itemcf` command.

use std::process::ExitCode;

#[global_allocator]
static ALLOCATOR: itemcf::cli::Allocator = itemcf::cli::Allocator;

fn main() -> ExitCode {
    itemcf::cli::main(std::env::args_os().collect()).into()
}
