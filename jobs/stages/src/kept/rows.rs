//! A kept stage's rows, with ids in the place of numbers.

use std::io::Read;

use itemcf_engine::archive::Reader;
use itemcf_engine::{Engine, Matrix, Plain, Result, Stage};

use super::Output;
use crate::rating_matrix::RatingMatrix;
use crate::weights::Weights;
use crate::{ItemIndex, SimilarityMatrix, UserVectors};
use crate::{
    item_id_index, pairwise_similarity, rating_matrix, similarity_matrix, user_vectors, weights,
};

/// One row of a stage's output.
pub struct Line<'l> {
    /// The id of its user or item.
    pub id: &'l [u8],
    /// A word or a number that goes with it.
    pub label: Option<String>,
    /// Ids and their values.
    pub entries: Option<Vec<(&'l [u8], f32)>>,
}

type Ids<'i> = &'i dyn Fn(u32) -> &'i [u8];

/// Visits the rows of the stage called `name`. `open` gives its output, and those of stages 1 and 2.
pub fn for_each_line(
    engine: &Engine,
    name: &str,
    open: impl Fn(&str) -> Result<Box<dyn Read>>,
    mut visit: impl FnMut(Line) -> Result<()>,
) -> Result<()> {
    let stage = engine.stage("cat");
    let items: ItemIndex = load(&stage, &open)?;
    if name == item_id_index::NAME {
        return (0..items.count()).try_for_each(|n| {
            visit(Line { id: items.id(n), label: Some(n.to_string()), entries: None })
        });
    }
    let users: UserVectors = load(&stage, &open)?;
    let user_ids = users.ids(0..users.ratings().row_count())?;
    let (item, user): (Ids, Ids) = (&|n| items.id(n), &|n| user_ids.get(n as usize));
    let as_is = |_, value| value;

    match name {
        user_vectors::NAME => rows(users.ratings(), [user, item], |_| None, as_is, &mut visit),
        rating_matrix::NAME => {
            let RatingMatrix { by_item, .. } = load(&stage, &open)?;
            rows(&by_item, [item, user], |_| None, |_, rated| rated.rating, &mut visit)
        }
        weights::NAME => {
            let Weights { by_item, units, norms, .. } = load(&stage, &open)?;
            let norm = |item: u32| Some(format!("norm={}", norms[item as usize] as f32));
            rows(
                &by_item,
                [item, user],
                norm,
                |item, factor| (f64::from(factor) * units.of_left(item)) as f32,
                &mut visit,
            )
        }
        similarity_matrix::NAME => {
            let SimilarityMatrix { neighbors, offers, .. } = load(&stage, &open)?;
            rows(&neighbors, [item, item], |_| Some("keeps".into()), as_is, &mut visit)?;
            rows(&offers, [item, item], |_| Some("offers".into()), as_is, &mut visit)
        }
        _ => {
            let owner = if name == pairwise_similarity::NAME { item } else { user };
            rows(
                &Reader::new(&mut open(name)?).get_matrix(&stage)?,
                [owner, item],
                |_| None,
                as_is,
                &mut visit,
            )
        }
    }
}

fn load<T: Output>(stage: &Stage, open: impl Fn(&str) -> Result<Box<dyn Read>>) -> Result<T> {
    T::restore(&mut Reader::new(&mut open(T::STAGE)?), stage)
}

fn rows<V: Plain>(
    matrix: &Matrix<V>,
    [row_id, column_id]: [Ids; 2],
    label: impl Fn(u32) -> Option<String>,
    value: impl Fn(u32, V) -> f32,
    mut visit: impl FnMut(Line) -> Result<()>,
) -> Result<()> {
    for block in matrix.blocks() {
        for (row, entries) in block.load()?.rows() {
            let entries =
                entries.iter().map(|entry| (column_id(entry.column()), value(row, entry.value())));
            visit(Line { id: row_id(row), label: label(row), entries: Some(entries.collect()) })?;
        }
    }
    Ok(())
}
