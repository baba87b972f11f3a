//! The model file: a signature, a version, a checksum, and the model as MessagePack.
//! `docs/model-file.md` describes the format.

use std::fs::File;
use std::io::Read;
use std::path::Path;

use radonfit::Model;

use crate::{Error, Result, write_atomically};

const SIGNATURE: &[u8; 8] = b"radonfit";
/// Every earlier version is this one with fields left out.
const VERSION: u32 = 3;
const MAX_BYTES: u64 = 16 << 30;

/// The contents of the model's file.
pub fn to_bytes(model: &Model) -> Vec<u8> {
    let mut bytes = [SIGNATURE, &VERSION.to_le_bytes()[..], &[0; 4]].concat();
    let start = bytes.len();
    rmp_serde::encode::write_named(&mut bytes, model).expect("a model holds only plain data");
    let checksum = crc32fast::hash(&bytes[start..]);
    bytes[start - 4..start].copy_from_slice(&checksum.to_le_bytes());
    bytes
}

/// The model in the contents of a file.
pub fn from_bytes(bytes: &[u8]) -> Result<Model> {
    let rest = bytes.strip_prefix(SIGNATURE).ok_or(Error::NotAModel)?;
    let cut_short = || Error::Damaged("it is cut short".into());
    let (version, rest) = rest.split_first_chunk().ok_or_else(cut_short)?;
    let (checksum, body) = rest.split_first_chunk().ok_or_else(cut_short)?;
    match u32::from_le_bytes(*version) {
        0 => Err(Error::Damaged("it has no version".into())),
        found if found > VERSION => Err(Error::Newer { found, known: VERSION }),
        _ if crc32fast::hash(body) != u32::from_le_bytes(*checksum) => {
            Err(Error::Damaged("its checksum is wrong".into()))
        }
        _ => rmp_serde::from_slice(body).map_err(|error| Error::Damaged(error.to_string())),
    }
}

/// Saves a model. If that fails, a file that was already there is left as it was.
pub fn save(model: &Model, path: &Path) -> Result<()> {
    write_atomically(path, |file| file.write_all(&to_bytes(model)))
}

/// Loads a model. No code in the file is run.
pub fn load(path: &Path) -> Result<Model> {
    let size = path.metadata().map_or(0, |own| own.len());
    if size > MAX_BYTES {
        let (what, remedy) = (
            "the bytes of the model file".into(),
            "give a file that `radonfit fit` or `save` wrote",
        );
        return Err(radonfit::Error::PastLimit {
            what,
            found: size as f64,
            limit: MAX_BYTES as usize,
            remedy,
        }
        .into());
    }
    let read = || {
        let (mut file, mut bytes) = (File::open(path)?, Vec::new());
        // A large file of another kind is refused without reading it all.
        (&mut file).take(SIGNATURE.len() as u64).read_to_end(&mut bytes)?;
        if bytes == SIGNATURE {
            file.read_to_end(&mut bytes)?;
        }
        Ok(bytes)
    };
    from_bytes(&read().map_err(Error::io("read", path))?)
}
