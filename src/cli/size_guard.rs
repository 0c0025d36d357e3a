//! Keeping an export that was cut short from replacing a good result.

use std::path::{Path, PathBuf};

use serde_json::{Value, json};
use xxhash_rust::xxh3::xxh3_128;

use crate::formats::{Error as FileError, store};
use crate::read::ReadSummary;
use crate::write::Written;
use crate::{ModelInfo, Result};

pub struct SizeGuard<'g> {
    pub inputs: &'g [PathBuf],
    pub min_rows: u64,
    pub allow_shrink: bool,
}

impl SizeGuard<'_> {
    /// The inputs in one spelling, by which the next run knows that it has the same ones.
    pub fn absolute_inputs(&self) -> Vec<String> {
        // The last name is not followed: a link to the newest export is the same input every day.
        let resolved = |path: &PathBuf| {
            let path = &store::locate(path).ok()?;
            if store::is_remote(path) {
                return Some(path.clone());
            }
            let absolute = std::path::absolute(path).ok().filter(|_| path != Path::new("-"))?;
            let folder = absolute.parent()?;
            Some(
                folder.canonicalize().unwrap_or_else(|_| folder.into()).join(absolute.file_name()?),
            )
        };
        let spelt = |path: &PathBuf| resolved(path).as_ref().unwrap_or(path).display().to_string();
        let mut inputs: Vec<_> = self.inputs.iter().map(spelt).collect();
        inputs.sort();
        inputs
    }

    /// What a model keeps instead of the paths, since it travels.
    pub fn inputs_hash(&self) -> String {
        format!("{:032x}", xxh3_128(self.absolute_inputs().join("\0").as_bytes()))
    }

    /// `manifest` is that of the folder that will be replaced.
    pub fn check_for_folder(&self, read: &ReadSummary, manifest: Option<&Value>) -> Result<()> {
        let same = manifest.filter(|manifest| manifest["inputs"] == json!(self.absolute_inputs()));
        let before =
            same.and_then(|manifest| serde_json::from_value(manifest["read"].clone()).ok());
        self.check(read, before.as_ref().map(ReadSummary::sound_rows))
    }

    /// A result with no list at all replaces none that has some.
    pub fn check_written(&self, written: &Written, manifest: Option<&Value>) -> Result<()> {
        let before = manifest.and_then(|manifest| manifest["written"]["lists"].as_u64());
        match before {
            Some(before @ 1..) if written.lists == 0 && !self.allow_shrink => {
                let message =
                    format!("it gives no list, where the last result has {before} and is kept");
                let hint = "check the export's columns and the filters, or pass --allow-shrink";
                Err(FileError::data(self.name(), message).hint(hint).into())
            }
            _ => Ok(()),
        }
    }

    fn name(&self) -> std::path::Display<'_> {
        self.inputs.first().map_or(Path::new("the input"), PathBuf::as_path).display()
    }

    pub fn check_for_model(&self, read: &ReadSummary, previous: Option<&ModelInfo>) -> Result<()> {
        let same = previous.filter(|info| info.inputs == Some(self.inputs_hash()));
        self.check(read, same.map(|info| info.rows))
    }

    fn check(&self, read: &ReadSummary, rows_before: Option<u64>) -> Result<()> {
        let (usable, rows, name) = (read.used + read.merged, read.sound_rows(), self.name());
        if usable < self.min_rows {
            let message =
                format!("there are {usable} usable rows, fewer than --min-rows {}", self.min_rows);
            return Err(FileError::data(name, message).into());
        }
        match rows_before {
            Some(before) if rows < before.div_ceil(2) && !self.allow_shrink => {
                let message = format!(
                    "there are {rows} rows, under half of the {before} behind the last result, which is kept"
                );
                let hint = "check that the export is whole, or pass --allow-shrink";
                Err(FileError::data(name, message).hint(hint).into())
            }
            _ => Ok(()),
        }
    }
}
