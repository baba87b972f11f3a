//! A NumPy array as a table with no header.

use std::num::NonZero;

use npyz::{DType, Endianness, NpyHeader, Order, TypeChar};
use radonfit_numerics::dense::chunks;

use super::{Block, Cells, check_width, share, unreadable};
use crate::{Error, Result};

const BLOCK: usize = 1 << 16;

/// The number of columns, and the rows.
pub fn read(bytes: &[u8], n_threads: Option<NonZero<usize>>) -> Result<(usize, Vec<Block>)> {
    // The parser would allocate what the header claims for itself, and recurse into its brackets.
    let claimed = bytes.get(8..if bytes.get(6) == Some(&1) { 10 } else { 12 }).unwrap_or(&[]);
    let header = claimed.iter().rev().fold(0, |size, &byte| size << 8 | usize::from(byte));
    if header > bytes.len().min(1024)
        || bytes[..bytes.len().min(header + 10)].iter().filter(|byte| b"([{".contains(byte)).count()
            > 3
    {
        return Err(refusal("fields or a damaged header"));
    }
    let mut data = bytes;
    let file = NpyHeader::from_reader(&mut data).map_err(|cause| unreadable(".npy", cause))?;
    let (rows, width) = match *file.shape() {
        [rows] => (rows as usize, 1),
        [rows, width] if width > 0 => (rows as usize, width as usize),
        _ => return Err(refusal(&format!("the shape {:?}", file.shape()))),
    };
    check_width(width)?;
    let (order, DType::Plain(kind)) = (file.order(), file.dtype()) else {
        return Err(refusal("fields"));
    };
    let array = Array { data, rows, width, order, endianness: kind.endianness(), n_threads };
    let blocks = match (kind.type_char(), kind.size_field()) {
        (TypeChar::Float, 8) => array.blocks(f64::from_le_bytes),
        (TypeChar::Float, 4) => array.blocks(|own| f32::from_le_bytes(own).into()),
        (TypeChar::Int, 8) => array.blocks(|own| i64::from_le_bytes(own) as f64),
        (TypeChar::Int, 4) => array.blocks(|own| i32::from_le_bytes(own).into()),
        (TypeChar::Int, 2) => array.blocks(|own| i16::from_le_bytes(own).into()),
        (TypeChar::Int, 1) => array.blocks(|own| i8::from_le_bytes(own).into()),
        (TypeChar::Uint, 8) => array.blocks(|own| u64::from_le_bytes(own) as f64),
        (TypeChar::Uint, 4) => array.blocks(|own| u32::from_le_bytes(own).into()),
        (TypeChar::Uint, 2) => array.blocks(|own| u16::from_le_bytes(own).into()),
        (TypeChar::Uint, 1) => array.blocks(|[own]| own.into()),
        (TypeChar::Bool, 1) => array.blocks(|[own]| f64::from(own != 0)),
        _ => Err(refusal(&format!("the dtype {kind}"))),
    }?;
    Ok((width, blocks))
}

struct Array<'a> {
    data: &'a [u8],
    rows: usize,
    width: usize,
    order: Order,
    endianness: Endianness,
    n_threads: Option<NonZero<usize>>,
}

impl Array<'_> {
    /// `number` takes the bytes of a cell, the least significant first.
    fn blocks<const SIZE: usize>(
        &self,
        number: impl Fn([u8; SIZE]) -> f64 + Sync,
    ) -> Result<Vec<Block>> {
        let (&Self { rows, width, .. }, cells) = (self, self.data.as_chunks::<SIZE>().0);
        if rows.saturating_mul(width) > cells.len() {
            return Err(unreadable(".npy", "it is cut short"));
        }
        let (down, across) = if self.order == Order::C { (width, 1) } else { (1, rows) };
        let cell = |i: usize, j: usize| {
            let mut bytes = cells[i * down + j * across];
            if self.endianness == Endianness::Big {
                bytes.reverse();
            }
            number(bytes)
        };
        let blocks = chunks(rows, BLOCK.div_ceil(width).max(64));
        Ok(share(blocks, self.data.len(), self.n_threads, |rows| {
            let column = |j| Cells::Numbers(rows.clone().map(|i| cell(i, j)).collect());
            Block::typed(rows.len(), (0..width).map(column).collect())
        }))
    }
}

fn refusal(found: &str) -> Error {
    Error::Layout(format!(
        "the array has {found}; save a matrix of real numbers, with a row for each point"
    ))
}
