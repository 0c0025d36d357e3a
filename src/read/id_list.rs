//! Filter files: one id, or one pair, per line.

use std::path::Path;

use foldhash::HashMap;
use itemcf_formats::table::{Table, TableOptions};
use itemcf_formats::{Error as FileError, Listing, quoted};
use itemcf_stages::IdOrder;

use super::{ColumnRole, Comments, Delimiter, Encoding, id, names};
use crate::{Error, Result};

/// A set of ids, spelt as in the ratings.
#[derive(Clone, Default)]
pub struct IdList {
    /// Each id's place in the list.
    places: HashMap<Box<[u8]>, usize>,
}

impl IdList {
    /// Reads a file with one id on each line. `encoding` is as for the ratings.
    pub fn read(path: &Path, encoding: Option<Encoding>) -> Result<Self> {
        Ok(read_rows::<1>(path, encoding)?.into_iter().map(|[id]| id).collect())
    }

    /// The number of distinct ids.
    pub fn len(&self) -> usize {
        self.places.len()
    }

    /// Whether there are none.
    pub fn is_empty(&self) -> bool {
        self.places.is_empty()
    }

    /// The ids, in no order.
    pub fn iter(&self) -> impl Iterator<Item = &[u8]> {
        self.places.keys().map(|id| &**id)
    }

    /// The place of an id from a column of that order, in either of its spellings.
    pub(super) fn find(&self, id: &[u8], order: IdOrder) -> Option<usize> {
        let other_spelling = || match order.spelling(id) {
            _ if order == IdOrder::Text => None,
            whole if whole.len() < id.len() => self.places.get(whole),
            whole => self.places.get(&*[whole, b".0"].concat()),
        };
        self.places.get(id).or_else(other_spelling).copied()
    }
}

/// In order, so that equal lists print the same.
impl std::fmt::Debug for IdList {
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        self.iter().map(String::from_utf8_lossy).collect::<std::collections::BTreeSet<_>>().fmt(f)
    }
}

impl<T: AsRef<str>> FromIterator<T> for IdList {
    fn from_iter<I: IntoIterator<Item = T>>(ids: I) -> Self {
        let mut places = HashMap::default();
        for id in ids {
            let next = places.len();
            places.entry(id.as_ref().as_bytes().into()).or_insert(next);
        }
        Self { places }
    }
}

/// Pairs of a user and an item, spelt as in the ratings.
#[derive(Clone, Debug, Default)]
pub struct PairList(pub Vec<[String; 2]>);

impl PairList {
    /// Reads a file with a user and an item on each line. `encoding` is as for the ratings.
    pub fn read(path: &Path, encoding: Option<Encoding>) -> Result<Self> {
        read_rows(path, encoding).map(Self)
    }
}

/// The rows of a filter file, without any header.
fn read_rows<const WIDTH: usize>(
    path: &Path,
    encoding: Option<Encoding>,
) -> Result<Vec<[String; WIDTH]>> {
    let hint = if WIDTH == 1 {
        "write one id on each line"
    } else {
        "write a user and an item on each line"
    };
    // A lone id may hold a space or a bar, so only the usual delimiters make a second column.
    let delimiter = (WIDTH == 1).then_some(Delimiter::TabOrComma);
    let options = TableOptions {
        delimiter,
        encoding,
        comments: Comments::No,
        no_header: true,
        sheet: None,
        is_known_name: &|_| false,
    };
    let mut all = Vec::new();
    for source in Listing::new(&[path])?.sources() {
        let Some(table) = Table::open(source, &options)? else { continue };
        let head = table.head();
        if head.width != WIDTH {
            let first = head
                .sample
                .first()
                .map_or(String::new(), |row| format!(", as in {}", quoted(row.fields.join(","))));
            return Err(FileError::data(
                source,
                format!("the lines have {} columns, not {WIDTH}{first}", head.width),
            )
            .hint(hint)
            .into());
        }
        let mut rows: Vec<[String; WIDTH]> = Vec::new();
        let names = head.names.clone();
        table.read_all(0..WIDTH, |batch, position| -> Result<()> {
            if let Some(fault) = batch.faults().first() {
                return Err(position.error(fault.line, &fault.message).hint(hint).into());
            }
            for row in 0..batch.len() {
                let cells: [_; WIDTH] = std::array::from_fn(|column| batch.column(column).get(row));
                for cell in cells {
                    let bad = |problem: id::NotAnId| {
                        position.error(batch.line(row), format!("an id {}", problem.describe(cell)))
                    };
                    id::check(cell, false).map_err(|problem| Error::File(bad(problem)))?;
                }
                rows.push(cells.map(|cell| String::from_utf8_lossy(cell).into()));
            }
            Ok(())
        })?;
        // A header is kept as a row: it matches nothing, and an id that looks like one is not lost.
        let role = |name: &String| names::meaning(name).map(|meaning| meaning.role);
        let header = names.as_deref().or(rows.first().map(|row| &row[..])).unwrap_or_default();
        if header.iter().map(role).eq([Some(ColumnRole::Item), Some(ColumnRole::User)]) {
            rows.iter_mut().for_each(|row| row.reverse());
        }
        all.append(&mut rows);
    }
    Ok(all)
}
