//! Writes a grid as it is computed.

use std::io::{self, Write};
use std::num::NonZero;

use radonfit::{Grid, Model, Watcher};

use crate::sheet::as_text;

/// What an ESRI grid holds in a masked cell. It is exact in single precision, as readers need.
const NO_DATA: &str = "-99999";

/// A format for grids.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum GridFormat {
    /// A row for each cell, with its coordinates. A masked cell has no prediction.
    Csv,
    /// A NumPy array of shape `([z,] y, x[, targets])`. A masked cell is NaN.
    Npy,
    /// An ESRI ASCII grid. It needs one target and two axes: `x` rising, and `y` falling by the
    /// same step.
    Asc,
}

/// The names of the columns that hold a model's predictions.
pub fn prediction_names(model: &Model) -> Vec<String> {
    let kind = if model.classes().is_some() { "probability" } else { "prediction" };
    match model.outputs() {
        [_] => vec![kind.into()],
        outputs => outputs.iter().map(|output| format!("{kind}_{output}")).collect(),
    }
}

/// Computes the grid a part at a time, and writes each.
pub fn write_grid(
    grid: &Grid,
    format: GridFormat,
    n_threads: Option<NonZero<usize>>,
    watcher: &mut Watcher<'_>,
    out: &mut dyn Write,
) -> io::Result<()> {
    let (axes, outputs) = (grid.axes(), grid.model().outputs().len());
    match format {
        GridFormat::Csv => csv_header(grid.model(), out)?,
        GridFormat::Npy => npy_header(grid, outputs, out)?,
        GridFormat::Asc => asc_header(grid, outputs, out)?,
    }
    let (mut cell, mut coordinates, mut number) = (0, vec![0.0; axes.len()], zmij::Buffer::new());
    for part in grid.parts(n_threads, watcher) {
        let mut text = Vec::new();
        for values in part.map_err(io::Error::other)?.chunks_exact(outputs) {
            match format {
                GridFormat::Npy => values.iter().for_each(|value| text.extend(value.to_le_bytes())),
                GridFormat::Asc => {
                    text.extend(
                        if values[0].is_finite() { number.format(values[0]) } else { NO_DATA }
                            .bytes(),
                    );
                    text.push(if (cell + 1) % axes[0].count == 0 { b'\n' } else { b' ' });
                }
                GridFormat::Csv => {
                    grid.locate(cell, &mut coordinates);
                    for &value in coordinates.iter().chain(values) {
                        text.extend(if value.is_nan() { "" } else { number.format(value) }.bytes());
                        text.push(b',');
                    }
                    text.pop();
                    text.push(b'\n');
                }
            }
            cell += 1;
        }
        out.write_all(&text)?;
    }
    Ok(())
}

fn csv_header(model: &Model, out: &mut dyn Write) -> io::Result<()> {
    let ranges = model.grid_ranges().map_err(io::Error::other)?;
    let names = ranges.into_iter().map(|(name, _)| name.into()).chain(prediction_names(model));
    let mut writer = csv::Writer::from_writer(out);
    writer.write_record(names.map(|name| as_text(&name).into_owned()))?;
    writer.flush()
}

/// Version 1.0 of the format, whose header is padded so that the data start at a multiple of 64.
fn npy_header(grid: &Grid, outputs: usize, out: &mut dyn Write) -> io::Result<()> {
    let sizes =
        grid.axes().iter().rev().map(|axis| axis.count).chain((outputs > 1).then_some(outputs));
    let shape = sizes.map(|size| size.to_string()).collect::<Vec<_>>().join(", ");
    let fields = format!("{{'descr': '<f8', 'fortran_order': False, 'shape': ({shape}), }}");
    let width = (fields.len() + 11).next_multiple_of(64) - 11;
    out.write_all(b"\x93NUMPY\x01\x00")?;
    out.write_all(&(width as u16 + 1).to_le_bytes())?;
    writeln!(out, "{fields:width$}")
}

fn asc_header(grid: &Grid, outputs: usize, out: &mut dyn Write) -> io::Result<()> {
    let (x, y) = match *grid.axes() {
        [x, y] if outputs == 1 && x.step > 0.0 && y.step == -x.step => (x, y),
        _ => {
            let message = "an ESRI grid takes one target on square cells in 2 dimensions; give one step, or write .npy or .csv";
            return Err(io::Error::new(io::ErrorKind::InvalidInput, message));
        }
    };
    writeln!(out, "ncols {}\nnrows {}", x.count, y.count)?;
    writeln!(out, "xllcenter {}\nyllcenter {}", x.start, y.at(y.count - 1))?;
    writeln!(out, "cellsize {}\nNODATA_value {NO_DATA}", x.step)
}
