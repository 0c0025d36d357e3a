//! How a job runs. A job holds the arithmetic; the engine holds the threads and the buffers.
//!
//! An [`Engine`] opens a named [`Stage`], and a stage runs any of three kinds of job:
//!
//! - a **Shuffle** ([`shuffle`]): map, combine, partition, sort, group, reduce;
//! - a **Rows** job ([`Rows`]): a function of one keyed row, with no shuffle;
//! - a **Product** ([`product`]): two sparse matrices multiplied, keeping each row's best entries.
//!
//! Jobs read and write lists of blocks ([`Matrix`]), which go to disk when the [`Memory`] budget
//! has no room for them. No result depends on that, on the threads, or on the [`Plan`].

pub mod archive;
mod bar;
mod block;
pub mod cluster;
mod engine;
mod error;
mod lanes;
mod matrix;
mod memory;
mod plan;
mod prefetch;
pub mod product;
mod report;
mod rows;
pub mod shuffle;
mod sorting_network;
mod stage;
mod storable;
mod tasks;
mod texts;
mod top_k;

pub use block::{Block, Entry};
#[doc(hidden)]
pub use bytemuck;
pub use engine::{Cancel, Engine, Progress};
pub use error::{Error, Result};
pub use matrix::{Loaded, Matrix, StoredBlock};
pub use memory::{Memory, Reservation, Stored};
pub use plan::{Plan, ProductPlan, vectorized};
pub use prefetch::look_up;
pub use report::{Counters, StageReport};
pub use rows::Rows;
pub use stage::Stage;
pub use storable::{Plain, Storable};
pub use tasks::{Task, collect_into};
pub use texts::Texts;
pub use top_k::{Cut, TieOrder, sort_by_score};
