//! What a picture shows, apart from how it is drawn.

use serde::Serialize;

// From Okabe and Ito's palette, which people with any colour blindness can tell apart.
pub(crate) const MODEL: &str = "#0072B2";
pub(crate) const ACCENT: &str = "#D55E00";
pub(crate) const DATA: &str = "#444444";

/// One pair of axes.
#[derive(Clone, Debug, Serialize)]
pub struct Panel {
    /// Above it.
    pub title: String,
    /// The horizontal axis.
    pub x: Axis,
    /// The vertical axis.
    pub y: Axis,
    /// The scale of the layers that have values.
    pub colors: Option<Colors>,
    /// From the bottom up.
    pub layers: Vec<Layer>,
}

/// An axis.
#[derive(Clone, Debug, Serialize)]
pub struct Axis {
    /// Its quantity.
    pub label: String,
    /// From left to right, or from the bottom up.
    pub range: [f64; 2],
    /// Whether it is logarithmic.
    pub log: bool,
    /// If there are any, they label the whole numbers from 0.
    pub names: Vec<String>,
}

/// A scale of colours: viridis, or from blue through white to red if it is `signed`.
#[derive(Clone, Debug, Serialize)]
pub struct Colors {
    /// Its quantity.
    pub label: String,
    /// The values at its ends.
    pub range: [f64; 2],
    /// Whether its middle is 0.
    pub signed: bool,
}

/// Marks of one kind. One with a label gets a place in the legend.
#[derive(Clone, Debug, Serialize)]
#[serde(tag = "kind", rename_all = "snake_case")]
#[allow(missing_docs, reason = "the variants say what their fields are")]
pub enum Layer {
    /// Through the points in order.
    Line { points: Vec<[f64; 2]>, color: &'static str, label: String },
    /// Triples of `x`, a lower and an upper `y`.
    Band { points: Vec<[f64; 3]>, label: String },
    /// Discs, with their radii in points. They are coloured by their values, if there are any.
    Dots {
        points: Vec<[f64; 2]>,
        radii: Vec<f64>,
        values: Vec<f64>,
        color: &'static str,
        label: String,
    },
    /// Straight lines between two points, with their widths in points.
    Segments { ends: Vec<[[f64; 2]; 2]>, widths: Vec<f64>, color: &'static str, label: String },
    /// Cells that fill the axes, row after row from the bottom.
    Image { width: usize, values: Vec<f64> },
    /// One from 0 to each value, at the whole numbers of the vertical axis.
    Bars { values: Vec<f64> },
}

impl Axis {
    pub(crate) fn exact(label: impl Into<String>, [low, high]: [f64; 2]) -> Self {
        let half = if high - low > 1e-12 * high.abs() { 0.0 } else { (0.05 * high.abs()).max(0.5) };
        Self {
            label: label.into(),
            range: [low - half, high + half],
            log: false,
            names: Vec::new(),
        }
    }

    /// An axis with a margin around the finite values.
    pub(crate) fn around(label: impl Into<String>, values: impl Iterator<Item = f64>) -> Self {
        let [low, high] = extent(values);
        Self::exact(label, [low - 0.04 * (high - low), high + 0.04 * (high - low)])
    }

    /// The first name is at the top.
    pub(crate) fn named(label: &str, names: Vec<String>) -> Self {
        Self { range: [names.len() as f64 - 0.4, -0.6], names, label: label.into(), log: false }
    }

    /// The middles of `count` equal cells.
    pub(crate) fn middles(&self, count: usize) -> impl Iterator<Item = f64> + Clone + use<> {
        let [low, high] = self.range;
        (0..count).map(move |i| low + (high - low) * (i as f64 + 0.5) / count as f64)
    }
}

impl Panel {
    pub(crate) fn new(title: impl Into<String>, x: Axis, y: Axis, layers: Vec<Layer>) -> Self {
        Self { title: title.into(), x, y, colors: None, layers }
    }
}

impl Layer {
    pub(crate) fn line(
        points: impl Iterator<Item = [f64; 2]>,
        color: &'static str,
        label: &str,
    ) -> Self {
        Self::Line { points: points.filter(is_finite).collect(), color, label: label.into() }
    }

    pub(crate) fn dots(
        points: impl Iterator<Item = [f64; 2]>,
        color: &'static str,
        label: &str,
    ) -> Self {
        let points: Vec<_> = points.filter(is_finite).collect();
        Self::Dots {
            radii: vec![radius(points.len()); points.len()],
            points,
            values: Vec::new(),
            color,
            label: label.into(),
        }
    }
}

/// A radius at which this many dots hide little.
pub(crate) fn radius(count: usize) -> f64 {
    (30.0 / (count as f64).sqrt()).clamp(0.7, 2.8)
}

fn is_finite(point: &[f64; 2]) -> bool {
    point.iter().all(|x| x.is_finite())
}

/// The least and the greatest of the finite values.
pub(crate) fn extent(values: impl Iterator<Item = f64>) -> [f64; 2] {
    let pairs = values.filter(|value| value.is_finite()).map(|value| [value; 2]);
    pairs.reduce(|a, b| [a[0].min(b[0]), a[1].max(b[1])]).unwrap_or([0.0; 2])
}
