//! `--item-names`: a table of ids and titles.

use std::path::Path;

use foldhash::HashMap;

use crate::Result;
use crate::formats::table::{Comments, Table, TableOptions, plain_name};
use crate::formats::{Encoding, Error as FileError, Listing};

/// The usual names of the two columns, the likeliest first.
const IDS: &[&str] = &["item", "itemid", "id", "productid", "movieid", "sku", "stockcode", "isbn"];
const TITLES: &[&str] = &["title", "name", "itemname", "productname", "description"];
const HINT: &str = "write an id and a title on each line, and quote a title that holds a comma";

#[derive(Default)]
pub struct Titles(HashMap<Box<str>, Box<str>>);

impl Titles {
    /// Takes the columns that a header names, and otherwise the first two.
    pub fn read(path: &Path, encoding: Option<Encoding>) -> Result<Self> {
        let is_known_name = &|name: &str| [IDS, TITLES].concat().contains(&&*plain_name(name));
        let options = TableOptions {
            delimiter: None,
            encoding,
            comments: Comments::No,
            no_header: false,
            sheet: None,
            is_known_name,
        };
        let mut titles = HashMap::default();
        for source in Listing::new(&[path])?.sources() {
            let Some(table) = Table::open(source, &options)? else { continue };
            if table.head().width < 2 {
                return Err(FileError::data(source, "there is only one column").hint(HINT).into());
            }
            let names = Vec::from_iter(table.head().names.iter().flatten().map(|n| plain_name(n)));
            let named = |usual: &[&str]| {
                usual.iter().find_map(|usual| names.iter().position(|name| name == usual))
            };
            let id = named(IDS).unwrap_or(usize::from(named(TITLES) == Some(0)));
            let title = named(TITLES).unwrap_or(usize::from(id == 0));
            table.read_all([id, title], |batch, position| -> Result<()> {
                if let Some(fault) = batch.faults().first() {
                    return Err(position.error(fault.line, &fault.message).hint(HINT).into());
                }
                for row in 0..batch.len() {
                    let [id, title] =
                        [0, 1].map(|column| String::from_utf8_lossy(batch.column(column).get(row)));
                    if !title.is_empty() {
                        titles.insert(id.into(), title.into());
                    }
                }
                Ok(())
            })?;
        }
        Ok(Self(titles))
    }

    pub fn get(&self, id: &str) -> Option<&str> {
        self.0.get(id).map(|title| &**title)
    }
}
