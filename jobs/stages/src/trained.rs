//! All that lists are made from, as the sections of a model file.

use itemcf_engine::archive::{Reader, Writer, damaged};
use itemcf_engine::{Engine, Result};

use crate::kept::Output;
use crate::{ItemIndex, Popularity, SimilarityMatrix, UserVectors};

/// The outputs of stages 1, 2 and 6, and the items' popularity.
pub type Tables = (ItemIndex, UserVectors, SimilarityMatrix, Popularity);

/// Writes the tables, a block at a time.
pub fn save(
    out: &mut Writer,
    items: &ItemIndex,
    users: &UserVectors,
    similarities: &SimilarityMatrix,
    popularity: &Popularity,
) -> Result<()> {
    items.save(out)?;
    out.put(popularity)?;
    similarities.save(out)?;
    // Only training needs more than the ratings.
    users.with_ratings(users.ratings().clone()).save(out)
}

/// Reads them back, within the engine's budget, and checks that they belong together.
pub fn restore(input: &mut Reader, engine: &Engine) -> Result<Tables> {
    let stage = engine.stage("model");
    let items = ItemIndex::restore(input, &stage)?;
    let popularity = Popularity::restore(input, items.count())?;
    let similarities = SimilarityMatrix::restore(input, &stage)?;
    let users = UserVectors::restore(input, &stage)?;
    let sides = [&similarities.neighbors, &similarities.offers]
        .into_iter()
        .flat_map(|table| [table.row_count(), table.column_count()]);
    if users.has_faded()
        || sides.chain([users.ratings().column_count()]).any(|side| side != items.count())
    {
        return Err(damaged());
    }
    Ok((items, users, similarities, popularity))
}
