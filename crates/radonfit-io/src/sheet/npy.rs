//! A NumPy array as a table with no header.

use npyz::{DType, Deserialize, NpyFile, Order, TypeChar};

use super::{Block, Cells, check_width, unreadable};
use crate::{Error, Result};

const BLOCK: usize = 1 << 16;

/// The number of columns, and the rows.
pub fn read(bytes: &[u8]) -> Result<(usize, Vec<Block>)> {
    // The parser would allocate what the header claims for itself, and recurse into its brackets.
    let claimed = bytes.get(8..if bytes.get(6) == Some(&1) { 10 } else { 12 }).unwrap_or(&[]);
    let header = claimed.iter().rev().fold(0, |size, &byte| size << 8 | usize::from(byte));
    if header > bytes.len().min(1024)
        || bytes[..bytes.len().min(header + 10)].iter().filter(|byte| b"([{".contains(byte)).count()
            > 3
    {
        return Err(refusal("fields or a damaged header"));
    }
    let file = NpyFile::new(bytes).map_err(|cause| unreadable(".npy", cause))?;
    let (rows, width) = match *file.shape() {
        [rows] => (rows as usize, 1),
        [rows, width] if width > 0 => (rows as usize, width as usize),
        _ => return Err(refusal(&format!("the shape {:?}", file.shape()))),
    };
    check_width(width)?;
    let (order, DType::Plain(kind)) = (file.order(), file.dtype()) else {
        return Err(refusal("fields"));
    };
    if rows.saturating_mul(width) > bytes.len() {
        return Err(unreadable(".npy", "it is cut short"));
    }
    let values = match (kind.type_char(), kind.size_field()) {
        (TypeChar::Float, 8) => numbers(file, |x: f64| x),
        (TypeChar::Float, 4) => numbers(file, |x: f32| x.into()),
        (TypeChar::Int, 8) => numbers(file, |x: i64| x as f64),
        (TypeChar::Int, 4) => numbers(file, |x: i32| x.into()),
        (TypeChar::Int, 2) => numbers(file, |x: i16| x.into()),
        (TypeChar::Int, 1) => numbers(file, |x: i8| x.into()),
        (TypeChar::Uint, 8) => numbers(file, |x: u64| x as f64),
        (TypeChar::Uint, 4) => numbers(file, |x: u32| x.into()),
        (TypeChar::Uint, 2) => numbers(file, |x: u16| x.into()),
        (TypeChar::Uint, 1) => numbers(file, |x: u8| x.into()),
        (TypeChar::Bool, 1) => numbers(file, |x: bool| x.into()),
        _ => Err(refusal(&format!("the dtype {kind}"))),
    }?;
    let (down, across) = if order == Order::C { (width, 1) } else { (1, rows) };
    let block = |rows: std::ops::Range<usize>| {
        let column = |j: usize| {
            Cells::Numbers(rows.clone().map(|i| values[i * down + j * across]).collect())
        };
        Block::typed(rows.len(), (0..width).map(column).collect())
    };
    Ok((
        width,
        radonfit_numerics::dense::chunks(rows, BLOCK.div_ceil(width).max(64)).map(block).collect(),
    ))
}

fn numbers<T: Deserialize>(file: NpyFile<&[u8]>, widen: impl Fn(T) -> f64) -> Result<Vec<f64>> {
    let values = file.data().map_err(|cause| unreadable(".npy", cause))?;
    values.map(|value| value.map(&widen).map_err(|cause| unreadable(".npy", cause))).collect()
}

fn refusal(found: &str) -> Error {
    Error::Layout(format!(
        "the array has {found}; save a matrix of real numbers, with a row for each point"
    ))
}
