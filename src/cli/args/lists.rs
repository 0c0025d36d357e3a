use std::path::PathBuf;

use clap::{Args, ValueEnum};
use itemcf::read::{IdList, PairList};
use itemcf::{NeighborsOf, Result, Scoring};

use crate::job::Job;

#[derive(Args)]
#[command(next_help_heading = "Lists")]
pub struct ListArgs {
    /// Which item keeps the neighbours [default: the measure decides]
    #[arg(long, value_name = "SIDE", help_heading = "Model")]
    neighbors_of: Option<Side>,
    /// How rating x similarity adds up to a score
    #[arg(long, default_value = "sum")]
    scoring: ScoringName,
    /// Let a list hold items that its user already has
    #[arg(long)]
    pub keep_seen: bool,
    /// Write lists only for the users in this file
    #[arg(long, value_name = "FILE")]
    only_users: Option<PathBuf>,
    /// List only the items in this file
    #[arg(long, value_name = "FILE")]
    only_items: Option<PathBuf>,
    /// Never list the items in this file
    #[arg(long, value_name = "FILE")]
    exclude_items: Option<PathBuf>,
    /// List only the user,item pairs in this file
    #[arg(long, value_name = "FILE")]
    only_pairs: Option<PathBuf>,
    /// Never list the user,item pairs in this file
    #[arg(long, value_name = "FILE")]
    exclude_pairs: Option<PathBuf>,
}

#[derive(Clone, Copy, ValueEnum)]
enum Side {
    History,
    Candidate,
}

#[derive(Clone, Copy, ValueEnum)]
enum ScoringName {
    Sum,
    Average,
}

impl ListArgs {
    pub fn apply(self, mut job: Job) -> Result<Job> {
        let side = self.neighbors_of.map(|side| match side {
            Side::History => NeighborsOf::History,
            Side::Candidate => NeighborsOf::Candidate,
        });
        let recommender = job.recommender.scoring(match self.scoring {
            ScoringName::Sum => Scoring::Sum,
            ScoringName::Average => Scoring::Average,
        });
        job.recommender = side.into_iter().fold(recommender, itemcf::Recommender::neighbors_of);
        job.filters.only_users = job.read_side_file(self.only_users, IdList::read)?;
        job.filters.only_items = job.read_side_file(self.only_items, IdList::read)?;
        job.filters.exclude_items = job.read_side_file(self.exclude_items, IdList::read)?;
        job.filters.only_pairs = job.read_side_file(self.only_pairs, PairList::read)?;
        job.filters.exclude_pairs = job.read_side_file(self.exclude_pairs, PairList::read)?;
        Ok(job)
    }
}
