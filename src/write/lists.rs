//! Which of a model's lists are wanted.

use itemcf_engine::Texts;
use itemcf_stages::UserVectors;

#[cfg(feature = "parquet")]
use super::columns::{Columns, Rows};
use super::format::{ListKind, Shape, plain_integer};
use crate::model::Subject;
use crate::{
    Engine, Filter, ListOptions, Model, NeighborLists, Query, RankedLists, Ratings, Result,
};

/// Some lists of a model.
#[derive(Clone, Copy, Debug)]
pub enum Lists<'l> {
    /// A list for every user.
    Recommendations(&'l ListOptions),
    /// Each item's neighbours.
    Neighbors(NeighborLists, &'l Filter),
    /// The answer to one query.
    Answer(&'l Query),
}

impl Lists<'_> {
    pub(super) fn shape(self) -> Shape {
        let (kind, has_source, has_because) = match self {
            Self::Recommendations(options) => {
                (ListKind::Recommendations, options.fill_popular, options.explain)
            }
            Self::Neighbors(..) => (ListKind::Neighbors, false, false),
            Self::Answer(query @ Query { subject: Subject::Item(_), .. }) => {
                (ListKind::Neighbors, query.fill_popular, false)
            }
            Self::Answer(query) => (ListKind::Recommendations, query.fill_popular, query.explain),
        };
        Shape { kind, has_source, has_because }
    }

    /// An owner's id and an item's that are no plain integers, where there are such.
    pub(super) fn other_ids(self, ratings: &Ratings) -> Result<[Option<Vec<u8>>; 2]> {
        let other_user = || other_user(&ratings.users);
        let item = other_id(ratings.items.ids());
        let owner = match self {
            _ if self.shape().kind == ListKind::Neighbors => item.clone(),
            Self::Answer(query) => {
                other_id(&Texts::from_iter([query.subject.name()])).or(other_user()?)
            }
            _ => other_user()?,
        };
        Ok([owner, item])
    }

    /// The lists as Arrow batches with the columns of the Parquet format. There is at least one.
    #[cfg(feature = "parquet")]
    pub fn to_arrow(self, engine: &Engine, model: &Model) -> Result<Vec<arrow_array::RecordBatch>> {
        (self, model).to_arrow(engine)
    }
}

/// An id that is no plain integer, if there is one.
pub(crate) fn other_id(ids: &Texts) -> Option<Vec<u8>> {
    ids.iter().find(|id| plain_integer(id).is_none()).map(Vec::from)
}

/// The same among users.
pub(crate) fn other_user(users: &UserVectors) -> Result<Option<Vec<u8>>> {
    Ok(users.id_blocks().find_map(|ids| ids.map(|ids| other_id(&ids)).transpose()).transpose()?)
}

/// Where the lists of a result come from.
pub(crate) trait Supply {
    /// Which they are.
    fn lists(&self) -> Lists<'_>;

    /// The number of owners, whose places [`RankedLists::places`] counts.
    fn owner_count(&self) -> u64;

    /// An owner's id and an item's that are no plain integers, where there are such.
    fn other_ids(&self) -> Result<[Option<Vec<u8>>; 2]>;

    /// Makes the lists a block at a time, and gives the items of a query that were unknown.
    fn run<T: Send>(
        &self,
        engine: &Engine,
        encode: impl Fn(RankedLists) -> T + Sync,
        deliver: impl FnMut(T) -> Result<()> + Send,
    ) -> Result<Vec<String>>;

    #[cfg(feature = "parquet")]
    fn to_arrow(&self, engine: &Engine) -> Result<Vec<arrow_array::RecordBatch>> {
        let columns = Columns::of(self)?;
        let batch =
            |rows| columns.batch(rows).map_err(|error| crate::Error::Value(error.to_string()));
        let encode = |lists: RankedLists| {
            let mut rows = Rows::default();
            lists.iter().for_each(|(owner, list)| rows.push_list(owner, list));
            batch(rows)
        };
        let mut batches = Vec::new();
        self.run(engine, encode, |batch| batch.map(|batch| batches.push(batch)))?;
        Ok(if batches.is_empty() { vec![batch(Rows::default())?] } else { batches })
    }
}

impl Supply for (Lists<'_>, &Model) {
    fn lists(&self) -> Lists<'_> {
        self.0
    }

    fn owner_count(&self) -> u64 {
        let ratings = self.1.ratings();
        match self.0 {
            Lists::Recommendations(_) => ratings.users.ratings().row_count().into(),
            Lists::Neighbors(..) => ratings.items.count().into(),
            Lists::Answer(_) => 1,
        }
    }

    fn other_ids(&self) -> Result<[Option<Vec<u8>>; 2]> {
        self.0.other_ids(self.1.ratings())
    }

    fn run<T: Send>(
        &self,
        engine: &Engine,
        encode: impl Fn(RankedLists) -> T + Sync,
        mut deliver: impl FnMut(T) -> Result<()> + Send,
    ) -> Result<Vec<String>> {
        let &(lists, model) = self;
        match lists {
            Lists::Recommendations(options) => {
                model.recommend_all(engine, options, encode, deliver)?
            }
            Lists::Neighbors(which, filter) => {
                model.similar_all(engine, (which, filter), encode, deliver)?
            }
            Lists::Answer(query) => {
                let (encoded, unknown) = model.answer(query, encode)?;
                return deliver(encoded).map(|()| unknown);
            }
        }
        Ok(Vec::new())
    }
}
