//! Sums of an array over hyperplanes, in any dimension, and their exact adjoint.
//!
//! Take the lines of the array along the axis that is nearest to a direction. All samples of one line
//! are shifted alike against the hyperplanes, so a line is added to the profile by one short filter,
//! with no gathering. The profile is then resampled to unit steps by a windowed sinc. Lengths are in
//! samples, from the middle of the array. The error is of eighth order, since operators magnify it.
//!
//! Reference: Joseph, IEEE Transactions on Medical Imaging 1 (1982).

use std::f64::consts::PI;
use std::sync::LazyLock;

use crate::dense::{chunks, dot};
use crate::lagrange::stencil;
use crate::{Job, Points, Stopped};

/// How far a sample reaches in a profile.
pub const REACH: usize = 10;
const PER_STEP: usize = 2048;
const TAPS: usize = 8;
const PAD: usize = TAPS - 1;

/// The resampling kernel from 0 to `REACH`. What it lets through of an alias is about 1e-7.
static KERNEL: LazyLock<Vec<f64>> = LazyLock::new(|| {
    let window = |x: f64| (16.0 * ((1.0 - (x / REACH as f64).powi(2)).max(0.0).sqrt() - 1.0)).exp();
    let at = |x: f64| if x == 0.0 { 1.0 } else { (PI * x).sin() / (PI * x) * window(x) };
    (0..=REACH * PER_STEP + 1).map(|i| at(i as f64 / PER_STEP as f64)).collect()
});

/// The hyperplanes: for each unit direction, `offsets` of them, one apart and centred.
#[derive(Clone, Copy)]
pub struct Planes<'a> {
    /// The array's sizes. The last axis varies fastest.
    pub shape: &'a [usize],
    /// The normals.
    pub directions: &'a Points,
    /// How many each has.
    pub offsets: usize,
}

/// The lines along one axis, and the directions that use them.
struct Lines {
    len: usize,
    stride: usize,
    /// Each line's first index in the array, and its coordinates with 0 on its own axis.
    starts: Vec<usize>,
    places: Points,
    /// The room in a profile on each side of a line that is not shifted.
    margin: usize,
    directions: Vec<(usize, Sheared)>,
}

struct Sheared {
    /// The step of its profile, with a sign; and the direction over that.
    step: f64,
    slopes: Vec<f64>,
}

impl Planes<'_> {
    fn lines(&self, axis: usize) -> Lines {
        let (shape, len) = (self.shape, self.shape[axis]);
        let stride = |axis: usize| shape[axis + 1..].iter().product::<usize>();
        let starts: Vec<usize> = (0..shape.iter().product::<usize>() / len)
            .map(|r| r / stride(axis) * len * stride(axis) + r % stride(axis))
            .collect();
        let mut places = Points::zeros(starts.len(), shape.len());
        for (line, start) in starts.iter().enumerate() {
            for other in (0..shape.len()).filter(|&other| other != axis) {
                places.point_mut(line)[other] =
                    (start / stride(other) % shape[other]) as f64 - (shape[other] - 1) as f64 / 2.0;
            }
        }
        let sheared = |index: usize| {
            let normal = self.directions.point(index);
            let nearest =
                (0..shape.len()).max_by(|&a, &b| normal[a].abs().total_cmp(&normal[b].abs()));
            (nearest == Some(axis)).then(|| {
                (
                    index,
                    Sheared {
                        step: normal[axis],
                        slopes: normal.iter().map(|x| x / normal[axis]).collect(),
                    },
                )
            })
        };
        let margin = (shape.iter().sum::<usize>() - len) / 2 + 2 * PAD;
        Lines {
            len,
            stride: stride(axis),
            starts,
            places,
            margin,
            directions: (0..self.directions.len()).filter_map(sheared).collect(),
        }
    }

    /// The sums, direction after direction.
    pub fn project(&self, array: &[f64], job: &Job) -> Result<Vec<f64>, Stopped> {
        let mut sums = vec![0.0; self.directions.len() * self.offsets];
        for lines in (0..self.shape.len())
            .map(|axis| self.lines(axis))
            .filter(|lines| !lines.directions.is_empty())
        {
            let line = |&start: &usize| {
                [0.0; PAD]
                    .into_iter()
                    .chain(array[start..].iter().step_by(lines.stride).take(lines.len).copied())
                    .chain([0.0; PAD])
            };
            let padded: Vec<f64> = lines.starts.iter().flat_map(line).collect();
            let batches = job.map(lines.directions.chunks(4), |batch| {
                let mut profiles = vec![vec![0.0; lines.len + 2 * lines.margin]; batch.len()];
                vectorized!(|_simd| {
                    for (index, line) in padded.chunks_exact(lines.len + 2 * PAD).enumerate() {
                        for ((_, sheared), profile) in batch.iter().zip(&mut profiles) {
                            let (first, mut taps) = lines.taps(index, sheared);
                            taps.reverse();
                            add_filtered(&mut profile[first..][..lines.len + PAD], line, taps);
                        }
                    }
                });
                let resampled = |((_, sheared), profile): (&(usize, Sheared), Vec<f64>)| {
                    let mut row = vec![0.0; self.offsets];
                    self.resample(profile.len(), sheared, |node, offset, weight| {
                        row[offset] += weight * profile[node]
                    });
                    row
                };
                batch.iter().zip(profiles).map(resampled).collect::<Vec<_>>()
            })?;
            for ((index, _), row) in lines.directions.iter().zip(batches.into_iter().flatten()) {
                sums[index * self.offsets..][..self.offsets].copy_from_slice(&row);
            }
        }
        Ok(sums)
    }

    /// The transpose of [`Self::project`].
    pub fn spread(&self, sums: &[f64], job: &Job) -> Result<Vec<f64>, Stopped> {
        let mut array = vec![0.0; self.shape.iter().product()];
        for lines in (0..self.shape.len())
            .map(|axis| self.lines(axis))
            .filter(|lines| !lines.directions.is_empty())
        {
            let mut along = vec![0.0; array.len()];
            for batch in lines.directions.chunks(64) {
                let profiles = job.map(batch.iter(), |(index, sheared)| {
                    let (row, mut profile) =
                        (&sums[index * self.offsets..], vec![0.0; lines.len + 2 * lines.margin]);
                    self.resample(profile.len(), sheared, |node, offset, weight| {
                        profile[node] += weight * row[offset]
                    });
                    profile
                })?;
                job.for_each(
                    chunks(lines.starts.len(), 32).zip(along.chunks_mut(32 * lines.len)),
                    |(indices, part)| {
                        vectorized!(|_simd| {
                            for (index, line) in indices.zip(part.chunks_exact_mut(lines.len)) {
                                for ((_, sheared), profile) in batch.iter().zip(&profiles) {
                                    let (first, taps) = lines.taps(index, sheared);
                                    add_filtered(line, &profile[first..], taps);
                                }
                            }
                        });
                    },
                )?;
            }
            for (&start, line) in lines.starts.iter().zip(along.chunks_exact(lines.len)) {
                array[start..]
                    .iter_mut()
                    .step_by(lines.stride)
                    .zip(line)
                    .for_each(|(sum, value)| *sum += value);
            }
        }
        Ok(array)
    }

    /// Calls `visit` with each node of a profile, each offset that it reaches, and their weight.
    fn resample(&self, nodes: usize, sheared: &Sheared, mut visit: impl FnMut(usize, usize, f64)) {
        let kernel = &KERNEL[..];
        for node in 0..nodes {
            let place = sheared.step * (node as f64 - (nodes - 1) as f64 / 2.0)
                + (self.offsets - 1) as f64 / 2.0;
            for offset in (place - REACH as f64).ceil() as usize
                ..self.offsets.min((place + REACH as f64 + 1.0) as usize)
            {
                let distance = (place - offset as f64).abs() * PER_STEP as f64;
                let index = (distance as usize).min(REACH * PER_STEP);
                visit(
                    node,
                    offset,
                    kernel[index] + (distance - index as f64) * (kernel[index + 1] - kernel[index]),
                );
            }
        }
    }
}

impl Lines {
    /// The first node of a profile that a line's first sample meets, and its weights from there on.
    #[inline(always)]
    fn taps(&self, line: usize, sheared: &Sheared) -> (usize, [f64; TAPS]) {
        let (first, taps) =
            stencil(self.margin as f64 + dot(self.places.point(line), &sheared.slopes));
        (first as usize, taps)
    }
}

#[inline(always)]
fn add_filtered(target: &mut [f64], source: &[f64], taps: [f64; TAPS]) {
    for (sum, window) in target.iter_mut().zip(source.array_windows::<TAPS>()) {
        for tap in 0..TAPS {
            *sum += taps[tap] * window[tap];
        }
    }
}
