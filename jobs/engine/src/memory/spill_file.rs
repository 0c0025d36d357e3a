//! Where blocks go that do not fit in memory.
//!
//! The file has no name, so nobody else can open it, and it is gone however the process ends.

use std::fs::{File, Permissions};
use std::io;
use std::os::unix::fs::{FileExt, PermissionsExt};
use std::path::PathBuf;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::sync::{Arc, Mutex};

use xxhash_rust::xxh3::xxh3_64;

use super::Memory;
use crate::engine::lock;
use crate::{Error, Result, Storable};

/// Extents start on a page, so that the space of each can be given back.
const ALIGNMENT: u64 = 4096;

pub(crate) struct SpillFile {
    folder: PathBuf,
    compresses: bool,
    /// Made on first use.
    file: Mutex<Option<Arc<File>>>,
    end: AtomicU64,
    written: AtomicU64,
}

/// One value on disk.
pub(super) struct Extent {
    owner: Arc<SpillFile>,
    file: Arc<File>,
    start: u64,
    length: usize,
    checksum: u64,
}

/// Many systems keep `/tmp` in memory, where a spill would save none.
fn usual_folder() -> PathBuf {
    #[cfg(target_os = "linux")]
    {
        const TMPFS: u32 = 0x0102_1994;
        let is_memory = |path| rustix::fs::statfs(path).map(|found| found.f_type as u32 == TMPFS);
        let is_writable = |path| rustix::fs::access(path, rustix::fs::Access::WRITE_OK).is_ok();
        if std::env::var_os("TMPDIR").is_none()
            && is_memory("/tmp") == Ok(true)
            && is_writable("/var/tmp")
        {
            return "/var/tmp".into();
        }
    }
    std::env::temp_dir()
}

impl SpillFile {
    pub fn new(memory: &Memory) -> Self {
        let folder = memory.temp_dir.clone().unwrap_or_else(usual_folder);
        let (file, end, written) = Default::default();
        Self { folder, compresses: memory.compress_spills, file, end, written }
    }

    /// The bytes written so far.
    pub fn written(&self) -> u64 {
        self.written.load(Relaxed)
    }

    pub fn open(&self) -> Result<Arc<File>> {
        let mut slot = lock(&self.file);
        if let Some(file) = &*slot {
            return Ok(Arc::clone(file));
        }
        let file = tempfile::tempfile_in(&self.folder).map_err(|error| self.failed(error))?;
        file.set_permissions(Permissions::from_mode(0o600)).map_err(|error| self.failed(error))?;
        Ok(Arc::clone(slot.insert(Arc::new(file))))
    }

    pub(super) fn write(self: &Arc<Self>, value: &impl Storable) -> Result<Extent> {
        let mut bytes = Vec::with_capacity(value.heap_bytes() + 64);
        value.write(&mut bytes);
        if self.compresses {
            bytes = lz4_flex::block::compress_prepend_size(&bytes);
        }
        let (file, length) = (self.open()?, bytes.len());
        let start = self.end.fetch_add((length as u64).next_multiple_of(ALIGNMENT), Relaxed);
        file.write_all_at(&bytes, start).map_err(|error| self.failed(error))?;
        self.written.fetch_add(length as u64, Relaxed);
        Ok(Extent { owner: Arc::clone(self), file, start, length, checksum: xxh3_64(&bytes) })
    }

    fn failed(&self, source: io::Error) -> Error {
        Error::Spill { folder: self.folder.clone(), source }
    }
}

impl Extent {
    pub fn read<T: Storable>(&self) -> Result<T> {
        let mut bytes = vec![0; self.length];
        self.file
            .read_exact_at(&mut bytes, self.start)
            .map_err(|error| self.owner.failed(error))?;
        let sound = (xxh3_64(&bytes) == self.checksum).then_some(bytes);
        let plain = if self.owner.compresses {
            sound.and_then(|b| lz4_flex::block::decompress_size_prepended(&b).ok())
        } else {
            sound
        };
        let value = plain.and_then(|plain| T::read(&mut &plain[..]));
        value.ok_or_else(|| self.owner.failed(io::Error::other("a block came back damaged")))
    }
}

impl Drop for Extent {
    /// Where the file system cannot free part of a file, the space comes back at the end.
    fn drop(&mut self) {
        #[cfg(target_os = "linux")]
        {
            use rustix::fs::{FallocateFlags as Flags, fallocate};
            let length = (self.length as u64).next_multiple_of(ALIGNMENT);
            let _ = fallocate(&self.file, Flags::PUNCH_HOLE | Flags::KEEP_SIZE, self.start, length);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_damaged_block_is_an_error_and_the_file_is_private_and_nameless() {
        let folder = tempfile::tempdir().unwrap();
        for compress_spills in [false, true] {
            let memory =
                Memory { temp_dir: Some(folder.path().into()), compress_spills, budget: None };
            let extent = Arc::new(SpillFile::new(&memory)).write(&vec![7u32; 1000]).unwrap();
            assert_eq!(extent.read::<Vec<u32>>().unwrap(), [7; 1000]);
            assert_eq!(extent.length < 1000, compress_spills);
            assert_eq!(extent.file.metadata().unwrap().permissions().mode() & 0o777, 0o600);
            assert_eq!(folder.path().read_dir().unwrap().count(), 0);
            extent.file.write_all_at(&[0xee], 12).unwrap();
            assert!(extent.read::<Vec<u32>>().unwrap_err().to_string().contains("damaged"));
        }
    }
}
