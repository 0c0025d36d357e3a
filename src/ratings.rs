use std::path::Path;
use std::sync::Arc;

use itemcf_formats::Listing;
use itemcf_stages::chain::Context;
use itemcf_stages::{ItemIndex, UserVectors};

use crate::kept::KeptStages;
use crate::read::{self, ReadOptions, ReadSummary};
use crate::{Engine, Meaning, Result};

/// Every user's history: the output of stages 1 and 2. Cloning shares it.
#[derive(Clone, Debug)]
pub struct Ratings {
    pub(crate) items: Arc<ItemIndex>,
    pub(crate) users: Arc<UserVectors>,
    pub(crate) summary: Arc<ReadSummary>,
    pub(crate) meaning: Arc<Meaning>,
    pub(crate) kept: Option<Arc<KeptStages>>,
}

impl Ratings {
    pub(crate) fn new(
        items: impl Into<Arc<ItemIndex>>,
        users: UserVectors,
        summary: impl Into<Arc<ReadSummary>>,
    ) -> Self {
        Self {
            items: items.into(),
            users: users.into(),
            summary: summary.into(),
            meaning: Arc::default(),
            kept: None,
        }
    }

    pub(crate) fn context<'c>(&'c self, engine: &'c Engine) -> Context<'c> {
        Context {
            engine,
            items: &self.items,
            users: &self.users,
            shelf: self.kept.as_deref().map(|kept| kept as _),
        }
    }

    /// Reads a file, a folder or a glob pattern, and detects its layout.
    pub fn from_path(path: impl AsRef<Path>) -> Result<Self> {
        Self::read(&Engine::new(None)?, &Listing::new(&[path])?, &ReadOptions::default())
    }

    /// Reads some files with these options.
    pub fn read(engine: &Engine, inputs: &Listing, options: &ReadOptions) -> Result<Self> {
        Ok(read::files(engine, inputs, options)?.meant_as(options))
    }

    /// Like [`read`](Self::read), but this and every later stage on these ratings goes to `kept`,
    /// or comes from there if it has been run before.
    pub fn read_or_resume(
        engine: &Engine,
        inputs: &Listing,
        options: &ReadOptions,
        kept: Arc<KeptStages>,
    ) -> Result<Self> {
        let read = || {
            Self::read(engine, inputs, options)
                .and_then(|ratings| kept.keep(&ratings).map(|()| ratings))
        };
        let ratings = kept.restore(engine)?.map_or_else(read, Ok)?;
        Ok(Self { kept: Some(kept), ..ratings.meant_as(options) })
    }

    /// Takes `(user, item, rating)` rows. A repeated pair keeps its last rating.
    ///
    /// ```
    /// let ratings = itemcf::Ratings::from_rows([("ann", 101, 5.0), ("bo", 101, 3.5)])?;
    /// assert_eq!((ratings.summary().users, ratings.summary().items), (2, 1));
    /// # Ok::<(), itemcf::Error>(())
    /// ```
    pub fn from_rows<U: std::fmt::Display, I: std::fmt::Display>(
        rows: impl IntoIterator<Item = (U, I, f32)>,
    ) -> Result<Self> {
        read::rows(&Engine::new(None)?, rows.into_iter())
    }

    /// Takes a sparse matrix with a row for each user and a column for each item, whose numbers
    /// from 0 are the ids. A stored 0 is an item that was seen, and counts for nothing else.
    ///
    /// ```
    /// let matrix = sprs::CsMat::new((2, 3), vec![0, 2, 3], vec![0, 2, 2], vec![5.0, 3.0, 4.0]);
    /// assert_eq!(itemcf::Ratings::from_sprs(matrix.view())?.summary().used, 3);
    /// # Ok::<(), itemcf::Error>(())
    /// ```
    #[cfg(feature = "sprs")]
    pub fn from_sprs<I: sprs::SpIndex, P: sprs::SpIndex>(
        matrix: sprs::CsMatViewI<f32, I, P>,
    ) -> Result<Self> {
        Self::from_rows(
            matrix.iter().map(|(&rating, (user, item))| (user.index(), item.index(), rating)),
        )
    }

    /// Takes a dense matrix, laid out as for [`from_sprs`](Self::from_sprs). 0 and NaN are no rating.
    ///
    /// ```
    /// let matrix = ndarray::array![[5.0, 0.0, 3.0], [f32::NAN, 0.0, 4.0]];
    /// assert_eq!(itemcf::Ratings::from_ndarray(matrix.view())?.summary().used, 3);
    /// # Ok::<(), itemcf::Error>(())
    /// ```
    #[cfg(feature = "ndarray")]
    pub fn from_ndarray(matrix: ndarray::ArrayView2<f32>) -> Result<Self> {
        let rated = matrix.indexed_iter().filter(|&(_, &rating)| rating != 0.0 && !rating.is_nan());
        Self::from_rows(rated.map(|((user, item), &rating)| (user, item, rating)))
    }

    pub(crate) fn meant_as(self, options: &ReadOptions) -> Self {
        Self { meaning: Meaning::of(options, &self.summary).into(), ..self }
    }

    /// What was read, and what became of every row.
    pub fn summary(&self) -> &ReadSummary {
        &self.summary
    }
}
