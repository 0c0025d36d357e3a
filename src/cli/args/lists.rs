use std::num::NonZeroU32;
use std::path::PathBuf;

use clap::{Args, ValueEnum};

use crate::cli::job::Job;
use crate::read::{IdList, PairList};
use crate::{ListOptions, Result};

#[derive(Args)]
#[command(next_help_heading = "Lists")]
pub struct TopArgs {
    /// The longest list
    #[arg(short = 'n', long, value_name = "N", default_value = "10")]
    pub top: NonZeroU32,
}

#[derive(Args)]
#[command(next_help_heading = "Lists")]
pub struct StockArgs {
    /// List only the items in this file
    #[arg(long, value_name = "FILE")]
    pub only_items: Option<PathBuf>,
    /// Never list the items in this file
    #[arg(long, value_name = "FILE")]
    pub exclude_items: Option<PathBuf>,
}

#[derive(Args)]
#[command(next_help_heading = "Lists")]
pub struct ListArgs {
    #[command(flatten)]
    top: TopArgs,
    /// Let a list hold items that its user already has
    #[arg(long)]
    keep_seen: bool,
    /// Fill short lists up with the items that most users have, and label each entry's source
    #[arg(long, value_name = "WITH")]
    fill: Option<Fill>,
    /// Say which history items gave most of each score. Not in the mahout format
    #[arg(long)]
    explain: bool,
    #[command(flatten)]
    stock: StockArgs,
    /// Write lists only for the users in this file
    #[arg(long, value_name = "FILE")]
    only_users: Option<PathBuf>,
    /// List only the user,item pairs in this file
    #[arg(long, value_name = "FILE")]
    only_pairs: Option<PathBuf>,
    /// Never list the user,item pairs in this file
    #[arg(long, value_name = "FILE")]
    exclude_pairs: Option<PathBuf>,
}

#[derive(Clone, Copy, ValueEnum)]
pub enum Fill {
    Popular,
}

impl StockArgs {
    pub fn apply(self, mut job: Job) -> Result<Job> {
        job.filters.only_items = job.read_side_file(self.only_items, IdList::read)?;
        job.filters.exclude_items = job.read_side_file(self.exclude_items, IdList::read)?;
        Ok(job)
    }
}

impl ListArgs {
    pub fn options(&self) -> ListOptions {
        let Self { keep_seen, explain, .. } = *self;
        let fill_popular = self.fill.is_some();
        ListOptions {
            keep_seen,
            explain,
            fill_popular,
            ..ListOptions::top(self.top.top.get() as usize)
        }
    }

    pub fn apply(self, mut job: Job) -> Result<Job> {
        job.filters.only_users = job.read_side_file(self.only_users, IdList::read)?;
        job.filters.only_pairs = job.read_side_file(self.only_pairs, PairList::read)?;
        job.filters.exclude_pairs = job.read_side_file(self.exclude_pairs, PairList::read)?;
        self.stock.apply(job)
    }
}
