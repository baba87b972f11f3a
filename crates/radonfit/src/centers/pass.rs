//! One pass over the rows: the loss of a trial function, its gradient, and perhaps its Hessian.
//! Files, arrays and Dask all feed this.

use std::num::NonZero;
use std::sync::Arc;

use faer::reborrow::{Reborrow, ReborrowMut};
use faer::{Mat, MatRef};
use radonfit_numerics::dense::{add_scaled, chunks, columns, flatten, product, row_blocks};
use radonfit_numerics::gram::Gram;
use radonfit_numerics::pairs::Sources;
use radonfit_numerics::{Job, Points, job};
use serde::{Deserialize, Serialize};

use super::design::Design;
use crate::inputs::{InputMap, Sample, Scaling, warp_points};
use crate::loss::{Row, Terms};
use crate::{Classes, Dataset, Error, InputKind, Loss, Result, Watcher};

/// The rows that enter a Hessian at once, and that one task turns into features.
const BLOCK: usize = 1024;
const TILE: usize = 32;

/// What turns a part of the table into sums. It can be sent to another machine.
#[derive(Clone, Serialize, Deserialize)]
pub struct Pass {
    pub(super) frame: Arc<Frame>,
    /// On the raw functions, target after target.
    pub(super) coefficients: Vec<f64>,
    /// The number of Hessians that are wanted: one for all targets under the squared loss, or one for each.
    pub(super) hessians: usize,
    /// Beyond Huber's threshold there is no curvature, so this share of the secant's stands in.
    /// All of it makes every step a descent, and little of it makes the last ones fast.
    pub(super) caution: f64,
}

/// What all passes of a fit share.
#[derive(Serialize, Deserialize)]
pub struct Frame {
    pub design: Design,
    pub inputs: InputMap,
    pub targets: Vec<Scaling>,
    /// With the factor on each one's weights.
    pub classes: Option<(Classes, Vec<f64>)>,
    pub loss: Loss,
    pub weight_unit: f64,
    pub slope_unit: f64,
}

/// What a pass has added up. The sums of two parts add.
#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Sums {
    pub(super) rows: u64,
    pub(super) weight: f64,
    pub(super) losses: Vec<f64>,
    /// By the coefficients on the raw functions, target after target.
    pub(super) gradients: Vec<f64>,
    /// By the coefficients on the features.
    pub(super) hessians: Vec<Gram>,
}

impl Sums {
    /// Adds the sums of the same pass over other parts.
    pub fn merge(&mut self, other: &Self) -> Result<()> {
        if (self.gradients.len(), self.hessians.len())
            != (other.gradients.len(), other.hessians.len())
        {
            return Err(Error::Shape(
                "these sums are of different passes; add those of one".into(),
            ));
        }
        (self.rows, self.weight) = (self.rows + other.rows, self.weight + other.weight);
        add_scaled(&mut self.losses, 1.0, &other.losses);
        add_scaled(&mut self.gradients, 1.0, &other.gradients);
        self.hessians
            .iter_mut()
            .zip(&other.hessians)
            .for_each(|(own, other)| own.add_scaled(1.0, other));
        Ok(())
    }
}

impl Pass {
    /// What it does, in a few words.
    pub fn stage(&self) -> &'static str {
        if self.hessians > 0 { "summing the rows" } else { "checking the fit on the rows" }
    }

    /// What it reads from each input column.
    pub fn input_kinds(&self) -> Vec<InputKind> {
        self.frame.inputs.columns.iter().map(|column| column.kind()).collect()
    }

    /// The sums of no rows.
    pub fn start(&self) -> Sums {
        let (losses, gradients) =
            (vec![0.0; self.frame.targets.len()], vec![0.0; self.coefficients.len()]);
        Sums {
            losses,
            gradients,
            hessians: vec![Gram::zeros(self.frame.design.len()); self.hessians],
            ..Sums::default()
        }
    }

    /// Adds a part to `sums`, on at most `n_threads` threads.
    pub fn add(
        &self,
        part: &Dataset,
        sums: &mut Sums,
        n_threads: Option<NonZero<usize>>,
        watcher: &mut Watcher<'_>,
    ) -> Result<()> {
        job::run(f64::MAX, n_threads, watcher, |job| self.add_on(part, sums, job))
    }

    pub(super) fn add_on(&self, part: &Dataset, sums: &mut Sums, job: &Job) -> Result<()> {
        let (frame, rows) = (&self.frame, part.inputs.rows());
        let (readers, targets) =
            (frame.inputs.readers(&part.inputs, &mut Vec::new())?, frame.targets_of(part)?);
        let mut block = self.block();
        for range in chunks(rows, BLOCK) {
            job.advance(range.len() as f64 / rows as f64);
            let (mut points, incomplete) =
                frame.inputs.encode(range.clone(), |row, column| readers[column].cell(row));
            warp_points(&frame.inputs.warps, &mut points);
            let weight = |row: usize| part.weight(row) * targets.factor(row) / frame.weight_unit;
            let is_used = |&i: &usize| {
                weight(range.start + i) > 0.0
                    && incomplete.binary_search(&i).is_err()
                    && (0..frame.targets.len())
                        .all(|k| targets.value(range.start + i, k).is_finite())
            };
            let used: Vec<usize> = (0..range.len()).filter(is_used).collect();
            let values = Mat::from_fn(used.len(), frame.targets.len(), |i, k| {
                targets.value(range.start + used[i], k)
            });
            let weights = used.iter().map(|&i| weight(range.start + i)).collect();
            self.add_block(
                &frame.sample(points.select(&used), weights, values)?,
                &mut block,
                sums,
                job,
            )?;
        }
        Ok(())
    }

    /// The sums of points that are encoded already.
    pub(super) fn of_sample(&self, sample: &Sample, job: &Job) -> Result<Sums> {
        let (mut sums, mut block) = (self.start(), self.block());
        chunks(sample.len(), BLOCK).try_for_each(|rows| {
            self.add_block(&sample.select(&rows.collect::<Vec<_>>()), &mut block, &mut sums, job)
        })?;
        Ok(sums)
    }

    fn block(&self) -> (Mat<f64>, Sources) {
        let design = &self.frame.design;
        (Mat::zeros(design.terms() + design.len(), BLOCK), design.sources())
    }

    fn add_block(
        &self,
        sample: &Sample,
        (block, sources): &mut (Mat<f64>, Sources),
        sums: &mut Sums,
        job: &Job,
    ) -> Result<()> {
        let (design, outputs, raw) = (&self.frame.design, self.frame.targets.len(), block.nrows());
        let mut block = block.subcols_mut(0, sample.len());
        let tiles = job.map(row_blocks(block.rb_mut().transpose_mut(), TILE), |(rows, tile)| {
            let (own, mut tile) = (sample.select(&rows.collect::<Vec<_>>()), tile.transpose_mut());
            design.fill(sources, &own.points, tile.rb_mut());
            let fitted = product(tile.rb().transpose(), columns(&self.coefficients, raw));
            let derivatives: Vec<Vec<[f64; 3]>> = (0..outputs)
                .map(|k| self.frame.derivatives(&own, k, fitted.col_as_slice(k), self.caution))
                .collect();
            let gradients = product(
                tile.rb(),
                Mat::from_fn(own.len(), outputs, |i, k| derivatives[k][i][1]).as_ref(),
            );
            if self.hessians > 0 {
                design.reduce(tile.rb_mut());
                scale_columns(tile, derivatives[0].iter().map(|own| own[2].sqrt()));
            }
            (derivatives, gradients)
        })?;
        for (derivatives, gradients) in &tiles {
            add_scaled(&mut sums.gradients, 1.0, &flatten(gradients.as_ref()));
            sums.losses
                .iter_mut()
                .zip(derivatives)
                .for_each(|(loss, own)| *loss += own.iter().map(|own| own[0]).sum::<f64>());
        }
        for (k, hessian) in sums.hessians.iter_mut().enumerate() {
            let curvatures = |k: usize| {
                tiles.iter().flat_map(move |(derivatives, _)| &derivatives[k]).map(|own| own[2])
            };
            if k > 0 {
                scale_columns(
                    block.rb_mut(),
                    curvatures(k).zip(curvatures(k - 1)).map(|(now, before)| (now / before).sqrt()),
                );
            }
            hessian.add(block.rb().get(design.terms().., ..), job)?;
        }
        (sums.rows, sums.weight) =
            (sums.rows + sample.len() as u64, sums.weight + sample.weights.iter().sum::<f64>());
        Ok(())
    }
}

fn scale_columns(matrix: faer::MatMut<'_, f64>, factors: impl Iterator<Item = f64>) {
    matrix.col_iter_mut().zip(factors).for_each(|(mut column, factor)| column *= factor);
}

/// A part's targets as the whole table has them.
enum Targets<'a> {
    Numbers(&'a Dataset),
    /// Each row's class among all, the first class that has a score, and the factors on the weights.
    Classes(Vec<Option<usize>>, usize, &'a [f64]),
}

impl Targets<'_> {
    fn value(&self, row: usize, k: usize) -> f64 {
        match self {
            Self::Numbers(part) => part.targets[k].values[row],
            Self::Classes(rows, first, _) => {
                rows[row].map_or(f64::NAN, |class| f64::from(class == first + k))
            }
        }
    }

    fn factor(&self, row: usize) -> f64 {
        if let Self::Classes(rows, _, factors) = self {
            rows[row].map_or(0.0, |class| factors[class])
        } else {
            1.0
        }
    }
}

impl Frame {
    fn targets_of<'a>(&'a self, part: &'a Dataset) -> Result<Targets<'a>> {
        match (&self.classes, &part.classes) {
            (None, None) if part.targets.len() == self.targets.len() => Ok(Targets::Numbers(part)),
            (Some((all, factors)), Some((own, rows))) => {
                let places: Vec<_> = own.labels.iter().map(|label| all.labels.iter().position(|own| own == label)).collect();
                Ok(Targets::Classes(rows.iter().map(|class| places[(*class)?]).collect(), all.labels.len() - all.scored().len(), factors))
            }
            _ => Err(Error::Shape("a part has other targets than those that were surveyed; give the same parts in every pass".into())),
        }
    }

    /// Rows whose `values` are in the user's units, as solvers see them.
    fn sample(&self, points: Points, weights: Vec<f64>, values: Mat<f64>) -> Result<Sample> {
        let terms = |k: usize| {
            let rows = (0..weights.len())
                .map(|point| Row { point, weight: weights[point], y: values[(point, k)] })
                .collect();
            Terms::new(&self.loss, rows, &[], self.targets[k])
        };
        let terms = (0..self.targets.len())
            .filter(|_| self.loss != Loss::Squared)
            .map(terms)
            .collect::<Result<_>>()?;
        let values = Mat::from_fn(values.nrows(), values.ncols(), |i, k| {
            self.targets[k].apply(values[(i, k)])
        });
        Ok(Sample::new(points, weights, values, terms))
    }

    /// For each point, its loss and the two derivatives of that. The second is above 0.
    fn derivatives(
        &self,
        sample: &Sample,
        k: usize,
        fitted: &[f64],
        caution: f64,
    ) -> Vec<[f64; 3]> {
        let residuals = || {
            sample
                .values
                .col_as_slice(k)
                .iter()
                .zip(fitted)
                .map(|(y, f)| f - y)
                .zip(&sample.weights)
        };
        let Some(terms) = sample.all_terms().nth(k) else {
            return residuals()
                .map(|(excess, weight)| {
                    [weight * excess * excess, 2.0 * weight * excess, 2.0 * weight]
                })
                .collect();
        };

        let rounded = |([value, slope, curvature], (excess, weight)): ([f64; 3], (f64, &f64))| {
            let secant = if curvature == 0.0 {
                caution * slope.abs() / excess.abs().max(1e-9)
            } else {
                curvature
            };
            [value, slope, secant.max(1e-12 * weight)]
                .map(|own| own * terms.slope_unit / self.slope_unit)
        };
        terms.evaluate(fitted).into_iter().zip(residuals()).map(rounded).collect()
    }

    /// The gradients by the coefficients on the features.
    pub fn gradients(&self, sums: &Sums) -> Mat<f64> {
        let terms = self.design.terms();
        let mut raw = MatRef::from_column_major_slice(
            &sums.gradients,
            terms + self.design.len(),
            self.targets.len(),
        )
        .to_owned();
        self.design.reduce(raw.as_mut());
        raw.get(terms.., ..).to_owned()
    }
}
