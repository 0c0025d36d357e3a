use std::path::Path;

use crate::{Error, Result};

/// How results are written.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[cfg_attr(feature = "cli", derive(clap::ValueEnum))]
#[non_exhaustive]
pub enum Format {
    /// user<TAB>[item:score,item:score]
    Mahout,
    /// A header, then user,item,score,rank
    Csv,
}

/// What the lists are.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ListKind {
    /// Each user's recommendations.
    Recommendations,
    /// Each item's neighbours.
    Neighbors,
}

impl Format {
    /// The ending of a part in this format.
    pub(super) fn part_ending(self) -> &'static str {
        match self {
            Self::Mahout => "",
            Self::Csv => ".csv",
        }
    }

    /// The format that a path's ending asks for. A path with no known ending is a folder.
    pub(super) fn of_path(path: &Path) -> Result<Option<Self>> {
        let ending = path.extension().map(|ending| ending.to_string_lossy().to_lowercase());
        match ending.as_deref() {
            Some("txt") => Ok(Some(Self::Mahout)),
            Some("csv") => Ok(Some(Self::Csv)),
            Some("xlsx") => {
                Err(Error::Options("itemcf writes no workbooks; end the output in .csv".into()))
            }
            _ => Ok(None),
        }
    }
}
