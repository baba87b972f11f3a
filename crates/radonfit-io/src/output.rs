//! Writing a file so that it is either whole or untouched.

use std::fs::File;
use std::io::{self, BufWriter, Write};
use std::path::Path;

use atomic_write_file::AtomicWriteFile;

use crate::{Error, Result};

/// Replaces the file at `path` by what `write` produces, but only if that succeeds.
pub fn write_atomically(
    path: &Path,
    write: impl FnOnce(&mut dyn Write) -> io::Result<()>,
) -> Result<()> {
    let buffered = |file: &mut dyn Write| {
        let mut writer = BufWriter::new(file);
        write(&mut writer).and_then(|()| writer.flush())
    };
    let written = match open(path) {
        Ok(Some(mut file)) => buffered(&mut file).and_then(|()| file.commit()),
        Ok(None) => File::create(path).and_then(|mut device| buffered(&mut device)),
        Err(error) => Err(error),
    };
    written.map_err(Error::io("write", path))
}

/// Fails if [`write_atomically`] could not start, so that long work is not done in vain.
pub fn check_writable(path: &Path) -> Result<()> {
    open(path).map(drop).map_err(Error::io("write", path))
}

/// A temporary file beside the target, or `None` for a device or pipe, which must not be replaced.
fn open(path: &Path) -> io::Result<Option<AtomicWriteFile>> {
    match path.metadata() {
        Ok(existing) if existing.is_dir() => Err(io::ErrorKind::IsADirectory.into()),
        Ok(existing) if !existing.is_file() => Ok(None),
        // A symbolic link is followed, not replaced.
        Ok(_) => AtomicWriteFile::open(path.canonicalize()?).map(Some),
        Err(_) => AtomicWriteFile::open(path).map(Some),
    }
}
