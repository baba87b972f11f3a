//! A table that is one file or a folder of them, a part at a time.

use std::path::{Path, PathBuf};

use crate::{Error, Reading, Result, Sheet};

/// The files of a table, in the order of their names.
pub struct Files {
    pub(crate) reading: Reading,
    /// Each with its size.
    pub(crate) paths: Vec<(PathBuf, u64)>,
    is_folder: bool,
}

/// Where a part lies.
pub struct Place<'a> {
    /// Its file, if that is one of a folder's.
    pub file: Option<&'a Path>,
    /// The shares of the table that come before it, and up to its end.
    pub shares: [f64; 2],
}

impl Files {
    /// A file, `-` for standard input, or every file in and below a folder. Names that start with `.`
    /// or `_` are left out, as are empty files.
    pub fn new(path: &Path, reading: Reading) -> Result<Self> {
        let is_folder = path != "-" && path.is_dir();
        let mut paths = vec![(path.to_owned(), path.metadata().map_or(0, |own| own.len()))];
        if is_folder {
            let is_shown = |entry: &walkdir::DirEntry| {
                entry.depth() == 0 || !entry.file_name().to_string_lossy().starts_with(['.', '_'])
            };
            let entries = walkdir::WalkDir::new(path)
                .follow_links(true)
                .sort_by(|a, b| natural(a.path()).cmp(&natural(b.path())));
            let sized = |entry: walkdir::DirEntry| {
                Ok((
                    entry.path().to_owned(),
                    if entry.file_type().is_file() { entry.metadata()?.len() } else { 0 },
                ))
            };
            let found: Result<Vec<_>, walkdir::Error> = entries
                .into_iter()
                .filter_entry(is_shown)
                .map(|entry| entry.and_then(sized))
                .collect();
            paths = found.map_err(|cause| Error::io("read", path)(cause.into()))?;
            paths.retain(|(_, size)| *size > 0);
        }
        if paths.is_empty() {
            return Err(Error::Layout(format!(
                "the folder {} has no files; give one with CSV or Parquet files",
                path.display()
            )));
        }
        Ok(Self { reading, paths, is_folder })
    }

    /// Whether it can be read more than once, which a pipe cannot.
    pub fn is_repeatable(&self) -> bool {
        self.paths.iter().all(|(path, _)| path != "-" && path.is_file())
    }

    /// Its files.
    pub fn paths(&self) -> impl Iterator<Item = &Path> {
        self.paths.iter().map(|(path, _)| path.as_path())
    }

    /// Calls `visit` with parts that take about `bytes` of memory, in order.
    pub fn for_each<E: From<Error>>(
        &self,
        bytes: usize,
        mut visit: impl FnMut(Sheet, Place) -> Result<(), E>,
    ) -> Result<(), E> {
        let (total, mut before) =
            (self.paths.iter().map(|(_, size)| *size).sum::<u64>().max(1) as f64, 0.0);
        let mut names: Option<Vec<String>> = None;
        for (path, size) in &self.paths {
            let (file, start) = (self.is_folder.then_some(path.as_path()), before);
            let mut parts = self.reading.parts(path).map_err(Error::within(file))?.of_size(bytes);
            while let Some(sheet) = parts.next().transpose().map_err(Error::within(file))? {
                let first = names.get_or_insert_with(|| sheet.names.clone());
                if *first != sheet.names {
                    let cause = format!(
                        "its columns are {:?}, but the first file's are {first:?}; give a folder of one table",
                        sheet.names
                    );
                    return Err(Error::within(file)(Error::Layout(cause)).into());
                }
                let after = start + parts.bytes_read(*size) / total;
                visit(
                    sheet,
                    Place { file, shares: [std::mem::replace(&mut before, after), after] },
                )?;
            }
        }
        Ok(())
    }
}

/// A key by which `part.2` comes before `part.10`.
fn natural(path: &Path) -> Vec<(Option<u64>, Vec<u8>)> {
    let runs = path
        .as_os_str()
        .as_encoded_bytes()
        .chunk_by(|a, b| a.is_ascii_digit() == b.is_ascii_digit());
    runs.map(|run| (std::str::from_utf8(run).ok().and_then(|text| text.parse().ok()), run.to_vec()))
        .collect()
}
