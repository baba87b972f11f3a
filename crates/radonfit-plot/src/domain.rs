//! The model in the Radon domain: along the line, by angle and offset, or by its strongest directions.

use radonfit::radon::{Density, Spikes};
use radonfit::{Error, Result};

use crate::panel::{ACCENT, DATA, MODEL, extent};
use crate::{Axis, Colors, Layer, Panel, Subject};

const ANGLES: usize = 180;
const OFFSETS: usize = 160;
const STRONGEST: usize = 60;

impl Subject<'_> {
    /// The function behind the output. Two classes share one, whose sign favours the second.
    pub(crate) fn function(&self) -> usize {
        if self.model.classes().is_some_and(|classes| classes.labels.len() == 2) {
            0
        } else {
            self.output
        }
    }

    /// `L_R f`: a density for `p > 1`, and a spike for each neuron at `p = 1`.
    pub fn radon(&self) -> Result<Panel> {
        let dim = self.model.feature_names().len();
        if dim == 0 {
            return Err(Error::Unavailable(
                "this model is a constant, so its Radon domain is empty; fit columns that vary",
            ));
        }
        let panel = match self.model.report().p {
            1.0 => self.of_spikes(self.model.spikes(self.function())?, dim),
            _ => self.of_density(self.model.density(self.function(), None, None)?, dim),
        };
        Ok(Panel { title: format!("Radon domain at p = {}", self.model.report().p), ..panel })
    }

    /// The axis of offsets. Where it can be, it is the same for every model of the same data.
    fn offset_axis(&self, dim: usize, own: impl Iterator<Item = f64>) -> Axis {
        let (ranges, scalings) = (
            self.model.input_ranges().flatten().collect::<Vec<_>>(),
            self.model.scalings().unwrap_or_default(),
        );
        let ends = ranges
            .iter()
            .zip(&scalings)
            .flat_map(|(range, [center, unit])| range.map(|end| 1.15 * (end - center) / unit));
        let [low, high] = if dim <= 2 && [ranges.len(), scalings.len()] == [dim; 2] {
            extent(ends)
        } else {
            extent(own.map(|offset| 1.05 * offset))
        };
        let unit = match self.model.report().scale.as_str() {
            "none" => "the columns' units",
            "standard" => "standard deviations",
            _ => "learned units",
        };
        Axis::exact(format!("offset, {unit}"), [low.min(-high), high.max(-low)])
    }

    /// On a line, the label and the map from offsets to the column's own values.
    fn along_line(&self) -> (String, impl Fn(f64) -> f64) {
        let (name, scalings) = (self.model.feature_names().swap_remove(0), self.model.scalings());
        let [center, unit] = scalings.as_ref().map_or([0.0, 1.0], |own| own[0]);
        (if scalings.is_some() { name } else { format!("{name}, warped") }, move |offset| {
            center + unit * offset
        })
    }

    fn angle_axis(&self) -> Axis {
        let names = self.model.feature_names();
        Axis::exact(format!("degrees from {:?} to {:?}", names[0], names[1]), [0.0, 180.0])
    }

    fn of_spikes(&self, spikes: Spikes, dim: usize) -> Panel {
        let Spikes { directions, offsets, masses, odd, .. } = spikes;
        let largest = masses.iter().fold(f64::MIN_POSITIVE, |most, mass| mass.abs().max(most));
        let mirrored = |k: usize, side: f64| masses[k] * if odd { side } else { 1.0 };
        if dim == 1 {
            let (label, place) = self.along_line();
            let tops: Vec<[f64; 2]> = (0..masses.len())
                .map(|k| [place(offsets[k] * directions[k]), mirrored(k, directions[k])])
                .collect();
            let x = Axis::around(
                label,
                tops.iter().map(|top| top[0]).chain(self.model.input_ranges().flatten().flatten()),
            );
            let y = Axis::around("mass", tops.iter().map(|top| top[1]).chain([0.0]));
            let stems = Layer::Segments {
                ends: tops.iter().map(|&top| [[top[0], 0.0], top]).collect(),
                widths: vec![1.2; tops.len()],
                color: ACCENT,
                label: String::new(),
            };
            let zero = Layer::line(x.range.map(|end| [end, 0.0]).into_iter(), DATA, "");
            return Panel::new(
                "",
                x,
                y,
                vec![zero, stems, Layer::dots(tops.into_iter(), ACCENT, "")],
            );
        }
        let spike = |k: usize| {
            let (angle, side) =
                if dim == 2 { angle_and_side(&directions[2 * k..]) } else { (k as f64 + 1.0, 1.0) };
            ([angle, side * offsets[k]], mirrored(k, side))
        };
        let (points, values) = (0..masses.len()).map(spike).unzip();
        let x = if dim == 2 {
            self.angle_axis()
        } else {
            Axis::exact("neuron, costliest first", [0.0, masses.len() as f64 + 1.0])
        };
        let radii = masses.iter().map(|mass| 1.5 + 5.5 * (mass.abs() / largest).sqrt()).collect();
        let dots = Layer::Dots { points, radii, values, color: DATA, label: String::new() };
        let colors = Colors { label: "mass".into(), range: [-largest, largest], signed: true };
        Panel {
            colors: Some(colors),
            ..Panel::new("", x, self.offset_axis(dim, offsets.into_iter()), vec![dots])
        }
    }

    fn of_density(&self, density: Density, dim: usize) -> Panel {
        let (count, len) = (density.weights.len(), density.widths.len());
        let is_inner = |k: usize| density.widths[k % len] < 1.01 * density.widths[len / 2];
        let inner = || (0..count * len).filter(|&k| is_inner(k));
        if dim == 1 {
            let (label, place) = self.along_line();
            let points: Vec<[f64; 2]> =
                inner().map(|k| [place(density.offsets[k]), density.values[k]]).collect();
            let [x, y] = [(0, label), (1, "density".into())]
                .map(|(axis, label)| Axis::around(label, points.iter().map(|point| point[axis])));
            return Panel::new("", x, y, vec![Layer::line(points.into_iter(), MODEL, "")]);
        }
        let y = self.offset_axis(dim, inner().map(|k| density.offsets[k]));
        let (x, columns): (Axis, Vec<(usize, f64)>) = if dim == 2 {
            let nearest = |degrees: f64| {
                let (sin, cos) = degrees.to_radians().sin_cos();
                let alignments =
                    density.directions.chunks(2).map(|own| own[0] * cos + own[1] * sin).enumerate();
                alignments
                    .max_by(|a, b| a.1.abs().total_cmp(&b.1.abs()))
                    .map_or((0, 1.0), |(j, alignment)| (j, alignment.signum()))
            };
            (self.angle_axis(), self.angle_axis().middles(ANGLES).map(nearest).collect())
        } else {
            let strength = |own: &[f64]| {
                own.iter()
                    .zip(&density.widths)
                    .map(|(value, width)| width * value.abs().powf(self.model.report().p))
                    .sum()
            };
            let mut ranked: Vec<(usize, f64)> =
                density.values.chunks(len).map(strength).enumerate().collect();
            ranked.sort_by(|a, b| b.1.total_cmp(&a.1));
            let x = Axis::exact(
                format!("direction, strongest of {count} first"),
                [0.5, count.min(STRONGEST) as f64 + 0.5],
            );
            (x, ranked.into_iter().take(STRONGEST).map(|(j, _)| (j, 1.0)).collect())
        };
        let at = |(j, side): (usize, f64), offset: f64| {
            value_at(&density, j, side * offset) * if density.odd { side } else { 1.0 }
        };
        let values: Vec<f64> = y
            .middles(OFFSETS)
            .flat_map(|offset| columns.iter().map(move |&column| at(column, offset)))
            .collect();
        // A few peaks must not leave the rest white.
        let mut sizes: Vec<f64> = values.iter().map(|value| value.abs()).collect();
        let most = sizes
            .select_nth_unstable_by(values.len() * 997 / 1000, f64::total_cmp)
            .1
            .max(f64::MIN_POSITIVE);
        let colors = Colors { label: "density".into(), range: [-most, most], signed: true };
        Panel {
            colors: Some(colors),
            ..Panel::new("", x, y, vec![Layer::Image { width: columns.len(), values }])
        }
    }
}

/// The angle from 0 to 180 degrees of a direction or, with a side of −1, of its opposite.
fn angle_and_side(direction: &[f64]) -> (f64, f64) {
    let degrees = direction[1].atan2(direction[0]).to_degrees();
    if degrees < 0.0 { (degrees + 180.0, -1.0) } else { (degrees, 1.0) }
}

/// The broken line through one direction's values, and 0 beyond them.
fn value_at(density: &Density, direction: usize, offset: f64) -> f64 {
    let row = direction * density.widths.len()..(direction + 1) * density.widths.len();
    let (offsets, values) = (&density.offsets[row.clone()], &density.values[row]);
    match offsets.partition_point(|&own| own < offset) {
        k if k == 0 || k == offsets.len() => 0.0,
        k => {
            values[k]
                + (values[k - 1] - values[k]) * (offsets[k] - offset)
                    / (offsets[k] - offsets[k - 1])
        }
    }
}
