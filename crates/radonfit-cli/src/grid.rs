//! `radonfit grid`.

use std::io::{Write, stdout};
use std::num::NonZero;
use std::path::PathBuf;

use anyhow::{Result, bail, ensure};
use radonfit::GridAxis;
use radonfit_io::GridFormat;

use crate::dialect::DialectOptions;
use crate::output::{check_destination, say};
use crate::{SUCCESS, progress};

/// Columns whose ranges differ more than this are not in one unit, so cells need not be square.
const SAME_UNIT: f64 = 20.0;

/// Write a model of 2 or 3 columns on a regular grid
#[derive(clap::Args)]
pub struct Grid {
    /// A model file
    model: PathBuf,
    /// Where to write: a .csv, .npy or (ESRI ASCII) .asc file [default: standard output]
    #[arg(short, long, value_name = "FILE")]
    output: Option<PathBuf>,
    /// csv, npy or asc [default: from the file's name, or else csv]
    #[arg(long, value_parser = format_of)]
    format: Option<GridFormat>,
    /// MIN:MAX for each column, with commas between [default: those of the training data]
    #[arg(long, value_delimiter = ',', value_parser = range_of, allow_hyphen_values = true)]
    range: Vec<[f64; 2]>,
    /// The distance between cells: one for all columns, or one for each
    #[arg(long, value_delimiter = ',', conflicts_with = "size")]
    step: Vec<f64>,
    /// The number of cells along each column, or along the longest [default: 500, or 100 in 3-D]
    #[arg(long, value_delimiter = ',')]
    size: Vec<NonZero<usize>>,
    /// Mask the cells that are further than this from all data, in the columns' units
    #[arg(long, value_name = "DISTANCE")]
    mask: Option<f64>,
    /// The data for --mask [default: the training points, which only a kernel model keeps]
    #[arg(long, value_name = "FILE", requires = "mask")]
    data: Option<PathBuf>,
    /// The most threads to use [default: all]
    #[arg(long)]
    n_threads: Option<NonZero<usize>>,
    #[command(flatten)]
    dialect: DialectOptions,
}

fn format_of(text: &str) -> Result<GridFormat> {
    Ok(match text.to_lowercase().as_str() {
        "csv" => GridFormat::Csv,
        "npy" => GridFormat::Npy,
        "asc" => GridFormat::Asc,
        _ => bail!("{text:?} is not a format for grids; use csv, npy or asc, or give --format"),
    })
}

fn range_of(text: &str) -> Result<[f64; 2]> {
    match text
        .split_once(':')
        .map(|(low, high)| (low.trim().parse::<f64>(), high.trim().parse::<f64>()))
    {
        Some((Ok(low), Ok(high))) if low <= high && (high - low).is_finite() => Ok([low, high]),
        _ => bail!("a range is MIN:MAX, with MIN at most MAX"),
    }
}

impl Grid {
    pub fn run(self) -> Result<u8> {
        let model = radonfit_io::load(&self.model)?;
        let ending = self
            .output
            .as_ref()
            .and_then(|output| output.extension())
            .map(|ending| ending.to_string_lossy());
        let format =
            self.format.map_or_else(|| format_of(ending.as_deref().unwrap_or("csv")), Ok)?;
        let (names, known): (Vec<&str>, Vec<[f64; 2]>) = model.grid_ranges()?.into_iter().unzip();
        let mut axes =
            self.axes(&names, if self.range.is_empty() { &known } else { &self.range }, format)?;
        let layout = names.iter().zip(&axes).map(|(name, axis)| {
            format!("{name:?} has {} cells from {} by {}", axis.count, axis.start, axis.step)
        });
        let layout = layout.collect::<Vec<_>>().join("; ");
        if format == GridFormat::Asc {
            // Its rows run from north to south.
            axes[1] =
                GridAxis { start: axes[1].at(axes[1].count - 1), step: -axes[1].step, ..axes[1] };
        }
        if let Some(output) = &self.output {
            check_destination(output, &[&self.model, self.data.as_ref().unwrap_or(&self.model)])?;
        }

        let mut grid = radonfit::Grid::new(&model, axes)?;
        if let Some(distance) = self.mask {
            let data = self
                .data
                .map(|path| self.dialect.reading(self.n_threads).read(&path)?.inputs(&model))
                .transpose()?;
            grid = grid.masked(distance, data.as_ref())?;
        }
        let write = |out: &mut dyn Write| {
            radonfit_io::write_grid(
                &grid,
                format,
                self.n_threads,
                &mut progress::watcher(false),
                out,
            )
        };
        match &self.output {
            Some(output) => radonfit_io::write_atomically(output, write)?,
            None => write(&mut stdout().lock())?,
        }
        say("note", format_args!("{layout}."));
        Ok(SUCCESS)
    }

    fn axes(
        &self,
        names: &[&str],
        ranges: &[[f64; 2]],
        format: GridFormat,
    ) -> Result<Vec<GridAxis>> {
        let dim = names.len();
        ensure!(ranges.len() == dim, "give --range a MIN:MAX for each of {names:?}");
        for (option, given) in [("--step", self.step.len()), ("--size", self.size.len())] {
            ensure!(
                given <= 1 || given == dim,
                "give {option} one value, or one for each of {names:?}"
            );
        }
        ensure!(
            self.step.iter().all(|&step| step > 0.0 && step.is_finite()),
            "a step must be above 0"
        );
        let spans: Vec<f64> = ranges.iter().map(|[low, high]| high - low).collect();
        let longest = spans.iter().copied().fold(0.0, f64::max);
        let is_square = self.size.len() <= 1
            && (format == GridFormat::Asc
                || spans.iter().all(|&span| span == 0.0 || span * SAME_UNIT > longest));
        let axis = |i: usize| {
            let size = self
                .size
                .get(i)
                .or(self.size.first())
                .map_or(if dim == 2 { 500 } else { 100 }, |size| size.get());
            let even = if is_square { longest } else { spans[i] } / (size - 1) as f64;
            let step = self.step.get(i).or(self.step.first()).copied().unwrap_or(even);
            match step.is_normal() {
                // The last cell is at the end of the range, or the first past it.
                true => GridAxis {
                    start: ranges[i][0],
                    step,
                    count: ((spans[i] / step * (1.0 - 1e-12)).ceil() + 1.0) as usize,
                },
                false => GridAxis { start: ranges[i][0], step: 1.0, count: 1 },
            }
        };
        Ok((0..dim).map(axis).collect())
    }
}
