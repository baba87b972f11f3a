//! Pictures that suit a model of any number of columns.

use radonfit::{Column, Error, Result, find_column};

use crate::panel::{ACCENT, DATA, MODEL, extent};
use crate::subject::spread_rows;
use crate::{Axis, Layer, Panel, Subject};

/// The bars that can be read in one panel.
const MOST_BARS: usize = 15;
/// Partial dependence averages over this many rows, at this many values.
const ROWS: usize = 200;
const VALUES: usize = 50;
const BINS: usize = 10;

impl Subject<'_> {
    /// Predicted against observed. For a class, its share among the rows of similar probability.
    pub fn observed(&self) -> Result<Panel> {
        let observed = self.observed.as_ref().ok_or(Error::Unavailable(
            "this picture needs a table with the observed values; give one",
        ))?;
        let predicted = self.predict(self.data()?.to_vec())?;
        let mut points: Vec<[f64; 2]> = observed
            .iter()
            .zip(predicted)
            .map(|(&x, y)| [x, y])
            .filter(|[x, y]| (x + y).is_finite())
            .collect();
        let mut labels =
            ["observed", "predicted"].map(|kind| format!("{kind} {}", self.quantity()));
        if self.model.classes().is_some() {
            points.sort_by(|a, b| a[1].total_cmp(&b[1]));
            let mean = |bin: &[[f64; 2]]| {
                [0, 1]
                    .map(|axis| bin.iter().map(|point| point[axis]).sum::<f64>() / bin.len() as f64)
            };
            points = points.chunks(points.len().div_ceil(BINS).max(1)).map(mean).collect();
            labels = ["observed share, in tenths of the rows".into(), self.quantity()];
        }
        let [x, y] = labels.map(|label| Axis::around(label, points.as_flattened().iter().copied()));
        let layers = vec![
            Layer::dots(points.into_iter(), MODEL, ""),
            Layer::line(x.range.map(|end| [end; 2]).into_iter(), DATA, ""),
        ];
        Ok(Panel::new("Predicted against observed", x, y, layers))
    }

    /// The validation curve that chose lam.
    pub fn lam(&self) -> Result<Panel> {
        let report = self.model.report();
        let points: Vec<[f64; 2]> = report
            .lam_curve
            .iter()
            .map(|own| [own.lam, own.error])
            .filter(|[lam, _]| lam.is_normal())
            .collect();
        if points.is_empty() || !report.lam.is_normal() {
            return Err(Error::Unavailable(
                "validation did not choose this model's lam; fit it with lam on auto",
            ));
        }
        let [low, high] = extent(points.iter().map(|point| point[0]).chain([report.lam]));
        let x = Axis { log: true, ..Axis::exact("lam", [low / 1.5, high * 1.5]) };
        let measure = if report.loss == "squared" { "RMSE" } else { "loss" };
        let of = if report.classes.is_empty() && report.targets.len() == 1 {
            &report.targets[0]
        } else {
            "the scores"
        };
        let y = Axis::around(
            format!("validation {measure} of {of}"),
            points.iter().map(|point| point[1]),
        );
        let chosen =
            Layer::line(y.range.map(|end| [report.lam, end]).into_iter(), ACCENT, "chosen");
        let layers = vec![
            chosen,
            Layer::line(points.iter().copied(), MODEL, ""),
            Layer::dots(points.into_iter(), MODEL, ""),
        ];
        Ok(Panel::new("The choice of lam", x, y, layers))
    }

    /// The names of the used columns, from the most important down, with their shares.
    pub fn ranked(&self) -> Vec<(&str, f64)> {
        let share =
            |index: usize| self.model.report().importance.get(index).map_or(0.0, |own| own.share);
        let mut ranked: Vec<_> =
            self.used().into_iter().map(|(index, name)| (name, share(index))).collect();
        ranked.sort_by(|a, b| b.1.total_cmp(&a.1));
        ranked
    }

    /// The importance of the columns.
    pub fn importance(&self) -> Result<Panel> {
        if self.model.report().importance.is_empty() {
            return Err(Error::Unavailable(
                "this model has no importances; fit it with lam on auto",
            ));
        }
        let (names, values): (_, Vec<f64>) = self
            .ranked()
            .into_iter()
            .take(MOST_BARS)
            .map(|(name, share)| (name.to_string(), 100.0 * share))
            .unzip();
        let x = Axis::exact(
            "share of the change when shuffled, %",
            [0.0, 1.05 * extent(values.iter().copied())[1]],
        );
        Ok(Panel::new(
            "Importance of the columns",
            x,
            Axis::named("", names),
            vec![Layer::Bars { values }],
        ))
    }

    /// Partial dependence: the mean prediction of the rows as one column is set to each of its values.
    pub fn dependence(&self, column: &str) -> Result<Panel> {
        let (used, data) = (self.used(), self.data()?);
        let (index, name) =
            used[find_column(column, &used.iter().map(|(_, name)| name).collect::<Vec<_>>())?];
        let (own, rows) = (&data[index], spread_rows(data[index].rows(), ROWS));
        let means = |values: Column| -> Result<Vec<f64>> {
            let mut columns: Vec<Column> =
                data.iter().map(|column| column.select(&rows.repeat(values.rows()))).collect();
            columns[index] = values.select(
                &(0..values.rows() * rows.len()).map(|row| row / rows.len()).collect::<Vec<_>>(),
            );
            let mean = |all: &[f64]| {
                all.iter().filter(|own| own.is_finite()).sum::<f64>()
                    / all.iter().filter(|own| own.is_finite()).count() as f64
            };
            Ok(self.predict(columns)?.chunks(rows.len()).map(mean).collect())
        };
        let (title, quantity) =
            (format!("Dependence on {name}"), format!("mean {}", self.quantity()));
        let Some(numbers) = own.as_numbers() else {
            let mut labels: Vec<&str> = (0..own.rows()).filter_map(|row| own.label(row)).collect();
            labels.sort_unstable();
            let mut groups: Vec<&[&str]> = labels.chunk_by(|a, b| a == b).collect();
            groups.sort_by_key(|group| std::cmp::Reverse(group.len()));
            let labels = groups.iter().take(MOST_BARS).map(|group| group[0]);
            let values = means(Column::categories(name, labels.clone().map(Some)))?;
            let dots = Layer::dots(
                values.iter().zip(0..).map(|(&value, row)| [value, f64::from(row)]),
                MODEL,
                "",
            );
            return Ok(Panel::new(
                title,
                Axis::around(quantity, values.into_iter()),
                Axis::named(name, labels.map(String::from).collect()),
                vec![dots],
            ));
        };
        let [low, high] = extent(numbers.iter().copied());
        let places: Vec<f64> = (0..VALUES)
            .map(|step| (low + (high - low) * step as f64 / (VALUES - 1) as f64).min(high))
            .collect();
        let values = means(Column::numbers(name, places.clone()))?;
        let (x, y) = (
            Axis::around(name, places.iter().copied()),
            Axis::around(quantity, values.iter().copied()),
        );
        let rug =
            rows.iter().map(|&row| numbers[row]).filter(|x| x.is_finite()).map(|x| {
                [0.0, 0.025].map(|share| [x, y.range[0] + share * (y.range[1] - y.range[0])])
            });
        let ends: Vec<_> = rug.collect();
        let rug = Layer::Segments {
            widths: vec![0.4; ends.len()],
            ends,
            color: DATA,
            label: String::new(),
        };
        Ok(Panel::new(
            title,
            x,
            y,
            vec![rug, Layer::line(places.into_iter().zip(values).map(<[f64; 2]>::from), MODEL, "")],
        ))
    }
}
