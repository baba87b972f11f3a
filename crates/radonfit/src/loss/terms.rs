//! The loss of a sample: for each point, the terms of its rows and bounds, in the sample's units.

use super::{ConvexLoss, Kink, Loss};
use crate::inputs::Scaling;
use crate::{Error, Result};

/// On separable classes, or a category of zero counts, only this ridge on `f` keeps it finite.
const RIDGE: f64 = 1e-8;

/// A row of the user's table, with its weight in the sample's units and its target in the user's.
#[derive(Clone, Copy)]
pub struct Row {
    pub point: usize,
    pub weight: f64,
    pub y: f64,
}

#[derive(Clone, Copy)]
pub struct Weighted {
    pub point: usize,
    pub weight: f64,
    pub kink: Kink,
}

/// Both lists are sorted by point.
#[derive(Clone)]
pub struct Terms {
    loss: Loss,
    /// Leads from the user's `f` to the sample's.
    scaling: Scaling,
    /// The user's loss that the sample calls 1, over `scaling.unit`. It makes slopes about 1.
    pub slope_unit: f64,
    /// The rows that have a smooth part.
    rows: Vec<Row>,
    pub kinks: Vec<Weighted>,
}

impl Terms {
    /// `bounds` holds the least and the greatest `f` at each point, or nothing.
    pub fn new(
        loss: &Loss,
        mut rows: Vec<Row>,
        bounds: &[[f64; 2]],
        scaling: Scaling,
    ) -> Result<Self> {
        let Scaling { center, unit } = scaling;
        let (mut kinks, mut slopes, mut total) = (Vec::new(), 0.0, 0.0);
        for &Row { point, weight, y } in &rows {
            let (own, smooth) = (loss.kinks(y), loss.smooth(y, center));
            if !(own.iter().all(|kink| kink.is_valid())
                && smooth.iter().all(|v| v.is_finite())
                && smooth[2] >= 0.0)
            {
                return Err(Error::Inadmissible {
                    subject: format!("the loss {loss}"),
                    condition: format!("it must be convex and finite at y = {y}, f = {center}"),
                    remedy: "check its derivatives, its kinks and its guess".into(),
                });
            }
            for f in [center - unit, center + unit] {
                let slope =
                    loss.smooth(y, f)[1] + own.iter().map(|kink| kink.slope(f)).sum::<f64>();
                slopes += if slope.is_finite() { weight * slope.abs() } else { 0.0 };
                total += weight;
            }
            kinks.extend(own.into_iter().map(|kink| Weighted { point, weight, kink }));
        }
        for (point, &[lower, upper]) in bounds.iter().enumerate() {
            let walls = match lower == upper {
                true => vec![Kink::sharp(lower, f64::NEG_INFINITY, f64::INFINITY)],
                false => vec![
                    Kink::sharp(lower, f64::NEG_INFINITY, 0.0),
                    Kink::sharp(upper, 0.0, f64::INFINITY),
                ],
            };
            let walls = walls.into_iter().filter(|kink| kink.at.is_finite());
            kinks.extend(walls.map(|kink| Weighted { point, weight: 1.0, kink }));
        }
        kinks.sort_by_key(|kink| kink.point);

        let slope_unit = match loss {
            // The same for every class, so that one lam serves them all.
            Loss::Logistic => 0.5,
            Loss::Hinge => 0.75,
            _ if *loss == Loss::Squared || slopes == 0.0 => unit,
            _ => slopes / total,
        };
        for Weighted { kink, .. } in &mut kinks {
            (kink.left, kink.right) = (kink.left / slope_unit, kink.right / slope_unit);
            (kink.at, kink.rounding) =
                (scaling.apply(kink.at), kink.rounding * (slope_unit / unit));
        }
        rows.retain(|_| loss.has_smooth_part());
        Ok(Self { loss: loss.clone(), scaling, slope_unit, rows, kinks })
    }

    /// The terms of the points with these ascending indices, of `len` in all.
    pub fn select(&self, indices: &[usize], len: usize) -> Self {
        let mut places = vec![None; len];
        indices.iter().enumerate().for_each(|(new, &old)| places[old] = Some(new));
        let rows =
            self.rows.iter().filter_map(|row| Some(Row { point: places[row.point]?, ..*row }));
        let kinks = self
            .kinks
            .iter()
            .filter_map(|kink| Some(Weighted { point: places[kink.point]?, ..*kink }));
        Self { rows: rows.collect(), kinks: kinks.collect(), loss: self.loss.clone(), ..*self }
    }

    fn map_kinks(&self, change: impl Fn(usize, Kink) -> Kink) -> Self {
        let mut terms = self.clone();
        terms
            .kinks
            .iter_mut()
            .enumerate()
            .for_each(|(i, weighted)| weighted.kink = change(i, weighted.kink));
        terms
    }

    /// The limit as lam tends to 0: whatever cost anything is forbidden.
    pub fn hardened(&self) -> Self {
        let wall = |slope: f64| if slope == 0.0 { 0.0 } else { slope * f64::INFINITY };
        self.map_kinks(|_, kink| Kink::sharp(kink.at, wall(kink.left), wall(kink.right)))
    }

    /// The augmented Lagrangian: each kink rounded, and moved so that it has its multiplier as
    /// its slope where it had before.
    pub fn softened(&self, multipliers: &[f64], rounding: f64) -> Self {
        self.map_kinks(|i, kink| Kink {
            at: kink.at - rounding * multipliers[i],
            rounding: kink.rounding + rounding,
            ..kink
        })
    }

    /// For each point, the value and the two derivatives of its smooth part.
    pub fn smooth(&self, fitted: &[f64]) -> Vec<[f64; 3]> {
        let Scaling { center, unit } = self.scaling;
        let ridge = if self.loss.has_link() { RIDGE } else { 0.0 };
        let mut sums = vec![[0.0; 3]; fitted.len()];
        for &Row { point, weight, y } in &self.rows {
            let (f, sum) = (fitted[point], &mut sums[point]);
            let [value, slope, curvature] =
                self.loss.smooth(y, center + unit * f).map(|v| v / self.slope_unit);
            sum[0] += weight * (value / unit + ridge * f * f);
            sum[1] += weight * (slope + 2.0 * ridge * f);
            sum[2] += weight * (curvature * unit + 2.0 * ridge);
        }
        sums
    }

    /// For each point, the value and the two derivatives of its loss. Bounds add nothing.
    pub fn evaluate(&self, fitted: &[f64]) -> Vec<[f64; 3]> {
        let mut sums = self.smooth(fitted);
        for &Weighted { point, weight, kink } in &self.kinks {
            let (Some(value), slope) = (kink.value(fitted[point]), kink.slope(fitted[point]))
            else {
                continue;
            };
            sums[point][0] += weight * value;
            sums[point][1] += weight * slope;
            if kink.rounding > 0.0 && kink.left < slope && slope < kink.right {
                sums[point][2] += weight / kink.rounding;
            }
        }
        sums
    }

    /// The loss, and its bulk: the same with a cap on points that are far worse than most.
    /// Changes are judged against the bulk, so that outliers do not make them look small.
    pub fn total(&self, fitted: &[f64]) -> (f64, f64) {
        let (values, cap) = self.capped(fitted);
        (values.iter().sum(), values.iter().map(|value| value.min(cap)).sum())
    }

    /// The loss of each point, and the cap on those that the bulk counts.
    fn capped(&self, fitted: &[f64]) -> (Vec<f64>, f64) {
        let values: Vec<f64> = self.evaluate(fitted).into_iter().map(|[value, ..]| value).collect();
        if !self.loss.is_of_residual() || self.loss == Loss::Squared {
            return (values, f64::INFINITY);
        }
        let usual = *values.clone().select_nth_unstable_by(values.len() * 6 / 10, f64::total_cmp).1;
        (values, if usual > 1e-7 { 10.0 * usual } else { 3.0 })
    }

    /// How far `fitted` is into forbidden ground, at worst.
    pub fn violation(&self, fitted: &[f64]) -> f64 {
        let forbidden = self.kinks.iter().filter(|k| k.kink.value(fitted[k.point]).is_none());
        forbidden.map(|k| (fitted[k.point] - k.kink.at).abs()).fold(0.0, f64::max)
    }

    /// Whether the loss is piecewise linear, and finite.
    pub fn is_sharp(&self) -> bool {
        let is_corner = |kink: Kink| kink.rounding == 0.0 && (kink.right - kink.left).is_finite();
        self.rows.is_empty() && self.kinks.iter().all(|k| is_corner(k.kink))
    }

    /// Whether any value of `f` is forbidden.
    pub fn has_walls(&self) -> bool {
        self.kinks
            .iter()
            .any(|k| k.kink.rounding == 0.0 && (k.kink.right - k.kink.left).is_infinite())
    }

    /// The bulk's part of the duality gap, `Σ E(f) + E*(−pull) + pull · f`.
    ///
    /// `multipliers` suggest how the kinks at a point share its slope. What the kinks cannot take
    /// is charged to the curvature of the smooth part or, failing that, as if `f` could move by
    /// [`REACH`](Self::REACH). So this is an estimate.
    pub fn slack(&self, fitted: &[f64], pull: &[f64], multipliers: &[f64]) -> f64 {
        let (mut first, (values, cap)) = (0, self.capped(fitted));
        let at_point = |(point, [_, slope, curvature]): (usize, [f64; 3])| {
            let count = self.kinks[first..].iter().take_while(|kink| kink.point == point).count();
            let own = self.kinks[first..].iter().zip(&multipliers[first..]).take(count);
            first += count;
            let f = fitted[point];
            let excess = -pull[point] - slope - own.clone().map(|(k, u)| k.weight * u).sum::<f64>();
            let charge = |kinks_take_it: bool| {
                let (mut excess, mut slack) = (excess, 0.0);
                for (&Weighted { weight, kink, .. }, &suggested) in own.clone() {
                    let wanted =
                        if kinks_take_it { suggested + excess / weight } else { suggested };
                    let u = wanted.max(kink.left).min(kink.right);
                    excess -= weight * (u - suggested);
                    slack += weight * (kink.value(f).unwrap_or(0.0) - kink.tangent(f, u)).abs();
                }
                slack + (excess.abs() * Self::REACH).min(excess * excess / (2.0 * curvature))
            };
            // An outlier counts as if it were nearer, which would leave the optimum where it is.
            charge(true).min(charge(false)) * (cap / values[point]).min(1.0)
        };
        self.smooth(fitted).into_iter().enumerate().map(at_point).sum()
    }

    /// `Σ min_f (E(f) + s · pull · f)`, or else 0, for the largest `s` up to `most` that keeps it
    /// finite. The terms must have no walls.
    pub fn lower_bound(&self, pull: &[f64], most: f64) -> f64 {
        const FAR: f64 = 14.5;
        let (len, mut share) = (pull.len(), most);
        for side in [-1.0, 1.0] {
            for ([_, slope, _], pull) in
                self.evaluate(&vec![side * FAR.sinh(); len]).iter().zip(pull)
            {
                if side * pull < -1e-14 {
                    share = share.min((1.0 - 1e-9) * (-slope / pull).max(0.0));
                }
            }
        }
        let mut places = vec![0f64; len];
        let at = |places: &[f64]| {
            self.evaluate(&places.iter().map(|place| place.sinh()).collect::<Vec<_>>())
        };
        for halvings in 1..56 {
            for ((i, [_, slope, _]), pull) in at(&places).into_iter().enumerate().zip(pull) {
                places[i] -= (FAR * 0.5f64.powi(halvings)).copysign(slope + share * pull);
            }
        }
        let values = at(&places).into_iter().enumerate();
        values
            .map(|(i, [value, ..])| value + share * pull[i] * places[i].sinh())
            .sum::<f64>()
            .max(0.0)
    }

    /// About the spread of the targets.
    const REACH: f64 = 1.0;

    /// The least loss of a constant.
    pub fn of_best_constant(&self, len: usize) -> f64 {
        let (mut low, mut high) = (-25f64, 25f64);
        for _ in 0..40 {
            let middle = (low + high) / 2.0;
            let slope: f64 = self.evaluate(&vec![middle.sinh(); len]).iter().map(|at| at[1]).sum();
            (low, high) = if slope < 0.0 { (middle, high) } else { (low, middle) };
        }
        self.total(&vec![high.sinh(); len]).0
    }
}
