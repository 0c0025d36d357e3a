//! `itemcf cat`: anything that itemcf reads or writes, as text.

use std::io::{BufWriter, Read, Write};
use std::path::{Path, PathBuf};

use crate::formats::table::{Comments, Table, TableOptions};
use crate::formats::{Error as FileError, Listing, Source, open_text, read_error, store};
use crate::read::ReadOptions;
use crate::{Engine, Result, kept, write};

struct Printer(BufWriter<std::io::StdoutLock<'static>>);

pub fn run(paths: &[PathBuf]) -> Result<()> {
    let mut out = Printer(BufWriter::with_capacity(1 << 16, std::io::stdout().lock()));
    for path in paths {
        if path.to_string_lossy().ends_with(".lzo.index") {
            out.lzo_index(path)?;
            continue;
        }
        Listing::new(&[path])?.sources().iter().try_for_each(|source| out.file(source))?;
    }
    out.0.flush().map_err(failed)
}

fn failed(error: std::io::Error) -> crate::Error {
    FileError::io("standard output", "write", &error).into()
}

impl Printer {
    fn put(&mut self, bytes: &[u8]) -> Result<()> {
        self.0.write_all(bytes).map_err(failed)
    }

    fn file(&mut self, source: &Source) -> Result<()> {
        if let Some(path) = source.path().filter(|path| kept::is_stage(path)) {
            let mut text = Vec::new();
            return kept::for_each_line(&Engine::new(None)?, path, |line| {
                text.clear();
                write::stage_line(line, &mut text);
                self.put(&text)
            });
        }
        let (mut text, mut chunk) = (open_text(source)?, Vec::new());
        for number in 0.. {
            chunk.clear();
            match (&mut text)
                .take(1 << 16)
                .read_to_end(&mut chunk)
                .map_err(|error| read_error(source, &error))?
            {
                0 => break,
                _ if number == 0 && source.length().is_some() && Table::is_binary(&chunk) => {
                    return self.table(source);
                }
                _ if number == 0 && crate::model::is_model(&chunk) => {
                    let hint = "list it with itemcf similar --model, or itemcf recommend --model";
                    return Err(FileError::data(source, "this is a model").hint(hint).into());
                }
                _ => self.put(&chunk)?,
            }
        }
        Ok(())
    }

    /// A Parquet file or a workbook, with tabs between its cells.
    fn table(&mut self, source: &Source) -> Result<()> {
        let usual = ReadOptions::default();
        let is_known_name = |name: &str| usual.knows_column(name);
        let options = TableOptions { comments: Comments::No, ..usual.table(&is_known_name) };
        let Some(table) = Table::open(source, &options)? else { return Ok(()) };
        let columns = 0..table.head().width;
        let mut text = Vec::new();
        table
            .head()
            .names
            .iter()
            .for_each(|names| write::tsv_row(names.iter().map(String::as_bytes), &mut text));
        table.read_all(columns.clone(), |batch, _| {
            for row in 0..batch.len() {
                write::tsv_row(
                    columns.clone().map(|column| batch.column(column).get(row)),
                    &mut text,
                );
            }
            self.put(&std::mem::take(&mut text))
        })?;
        self.put(&text)
    }

    fn lzo_index(&mut self, path: &Path) -> Result<()> {
        let index = store::read(path)?;
        let (offsets, []) = index.as_chunks() else {
            return Err(FileError::data(path.display(), "this lzop index is cut short").into());
        };
        offsets.iter().try_for_each(|&offset| {
            self.put(format!("{}\n", u64::from_be_bytes(offset)).as_bytes())
        })
    }
}
