//! The fit with its data: a curve for one column, and a map for two.

use radonfit::{Column, Error, Result, Table};

use crate::panel::{DATA, MODEL, extent, radius};
use crate::ticks::linear;
use crate::{Axis, Colors, Layer, Panel, Subject};

const CURVE: usize = 400;
const MAP: usize = 160;
const COVERAGE: f64 = 0.9;

impl Subject<'_> {
    /// A curve with its band, or a map with contours and the neurons' lines.
    pub fn fit(&self) -> Result<Panel> {
        let (used, ranges) = (self.used(), self.model.input_ranges().collect::<Vec<_>>());
        let axis =
            |&(index, name): &(usize, &str)| Some(Axis::around(name, ranges[index]?.into_iter()));
        let mut axes = used.iter().map(axis).collect::<Option<Vec<_>>>().unwrap_or_default();
        // A latitude ends at the poles.
        for (axis, (_, name)) in axes.iter_mut().zip(&used) {
            if self
                .model
                .options()
                .sphere
                .iter()
                .any(|[_, latitude]| latitude.eq_ignore_ascii_case(name))
            {
                axis.range = axis.range.map(|end| end.clamp(-90.0, 90.0));
            }
        }
        match &axes[..] {
            [x] => self.curve(x.clone()),
            [x, y] => self.map(x.clone(), y.clone()),
            _ => Err(Error::Unavailable(
                "a picture of the fit needs a model of 1 or 2 columns of numbers; plot the dependence on a column",
            )),
        }
    }

    /// A table with these values in the columns that are used.
    fn table_of(&self, values: &[Vec<f64>]) -> Vec<Column> {
        let mut columns = vec![Column::numbers("", values[0].clone()); self.model.inputs().len()];
        self.used()
            .iter()
            .zip(values)
            .for_each(|((index, _), own)| columns[*index] = Column::numbers("", own.clone()));
        columns
    }

    /// The data of the used column at this place; empty if there are none.
    fn numbers(&self, place: usize) -> &[f64] {
        self.columns
            .as_ref()
            .and_then(|columns| columns[self.used()[place].0].as_numbers())
            .unwrap_or(&[])
    }

    fn title(&self) -> String {
        let report = self.model.report();
        let neurons = report.neurons.map_or(String::new(), |count| format!(", {count} neurons"));
        format!("p = {}, {}{neurons}", report.p, report.operator)
    }

    fn curve(&self, x: Axis) -> Result<Panel> {
        let places: Vec<f64> = x.middles(CURVE).collect();
        let columns = self.table_of(std::slice::from_ref(&places));
        let values = self.predict(columns.clone())?;
        let ends = self
            .model
            .predict_interval(&Table::unnamed(columns)?, COVERAGE)
            .map_or(Vec::new(), |own| own.values);
        let own_ends = ends.chunks_exact(2).skip(self.output).step_by(self.model.outputs().len());
        let band: Vec<[f64; 3]> =
            places.iter().zip(own_ends).map(|(&x, ends)| [x, ends[0], ends[1]]).collect();
        let observed = self.observed.as_deref().unwrap_or(&[]);
        let y = Axis::around(
            self.quantity(),
            values.iter().chain(observed).chain(band.iter().flat_map(|own| &own[1..])).copied(),
        );
        let mut layers = Vec::from_iter((!band.is_empty()).then(|| Layer::Band {
            points: band,
            label: format!("{}% interval", 100.0 * COVERAGE),
        }));
        layers.extend((!observed.is_empty()).then(|| {
            Layer::dots(self.numbers(0).iter().zip(observed).map(|(&x, &y)| [x, y]), DATA, "data")
        }));
        layers.push(Layer::line(
            places.into_iter().zip(values).map(<[f64; 2]>::from),
            MODEL,
            "model",
        ));
        Ok(Panel::new(self.title(), x, y, layers))
    }

    fn map(&self, x: Axis, y: Axis) -> Result<Panel> {
        let (across, up) = (x.middles(MAP).collect::<Vec<_>>(), y.middles(MAP).collect::<Vec<_>>());
        let values = self.predict(
            self.table_of(&[across.repeat(MAP), up.iter().flat_map(|&y| [y; MAP]).collect()]),
        )?;
        let shown = self.observed.as_ref().unwrap_or(&values);
        let range = Axis::exact("", extent(shown.iter().copied())).range;
        let ends: Vec<_> = linear(range, 8)
            .into_iter()
            .flat_map(|level| contour(&across, &up, &values, level))
            .collect();
        let mut layers = vec![
            Layer::Image { width: MAP, values },
            Layer::Segments {
                widths: vec![0.5; ends.len()],
                ends,
                color: "#FFFFFF",
                label: String::new(),
            },
        ];
        layers.extend(self.neuron_lines(&x, &y));
        let observed = |row: usize| self.observed.as_ref().map(|own| own[row]);
        let rows = self.numbers(0).iter().zip(self.numbers(1)).enumerate();
        let rows = rows.filter(|&(row, (x, y))| (x + y + observed(row).unwrap_or(0.0)).is_finite());
        let (points, values): (Vec<_>, Vec<_>) =
            rows.map(|(row, (&x, &y))| ([x, y], observed(row))).unzip();
        let (radii, values) =
            (vec![radius(points.len()); points.len()], values.into_iter().flatten().collect());
        layers.push(Layer::Dots { points, radii, values, color: DATA, label: String::new() });
        Ok(Panel {
            colors: Some(Colors { label: self.quantity(), range, signed: false }),
            ..Panel::new(self.title(), x, y, layers)
        })
    }

    /// Where each neuron's argument is 0, in a line that is the wider the more the neuron costs.
    fn neuron_lines(&self, x: &Axis, y: &Axis) -> Option<Layer> {
        let neurons = self.model.neurons().filter(|own| {
            !own.offsets.is_empty() && own.directions.len() == 2 * own.offsets.len()
        })?;
        let masses = self.model.spikes(self.function()).ok()?.masses;
        let largest = masses.iter().fold(f64::MIN_POSITIVE, |most, mass| mass.abs().max(most));
        let line = |((normal, offset), mass): ((&[f64], &f64), f64)| {
            let corners =
                [0, 1].map(|row| x.range.map(|x| normal[0] * x + normal[1] * y.range[row]));
            Some((
                contour(&x.range, &y.range, corners.as_flattened(), *offset).pop()?,
                0.15 + 1.1 * mass.abs() / largest,
            ))
        };
        let (ends, widths) =
            neurons.directions.chunks(2).zip(&neurons.offsets).zip(masses).filter_map(line).unzip();
        Some(Layer::Segments { ends, widths, color: "#000000", label: "neurons".into() })
    }
}

/// Marching squares: where values on a grid, row after row, cross a level.
fn contour(across: &[f64], up: &[f64], values: &[f64], level: f64) -> Vec<[[f64; 2]; 2]> {
    let mut segments = Vec::new();
    for (i, j) in (1..up.len()).flat_map(|i| (1..across.len()).map(move |j| (i, j))) {
        let corners = [(i - 1, j - 1), (i - 1, j), (i, j), (i, j - 1)]
            .map(|(i, j)| (across[j], up[i], values[i * across.len() + j] - level));
        let crossing = |side: usize| {
            let (a, b) = (corners[side], corners[(side + 1) % 4]);
            let share = a.2 / (a.2 - b.2);
            ((a.2 < 0.0) != (b.2 < 0.0) && share.is_finite())
                .then_some([a.0 + share * (b.0 - a.0), a.1 + share * (b.1 - a.1)])
        };
        segments.extend((0..4).filter_map(crossing).collect::<Vec<_>>().as_chunks::<2>().0);
    }
    segments
}
