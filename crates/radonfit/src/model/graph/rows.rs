//! The graph around a model's function: from columns to points, and from `f` to predictions.

use std::f64::consts::{FRAC_PI_2, PI};

use super::builder::Builder;
use super::{Attribute, Element, Elements, Graph, Value};
use crate::inputs::{Angle, Encoding, InputMap, Warp};
use crate::{InputKind, Loss, Model, Result};

impl Model {
    /// The model's predictions as a graph.
    ///
    /// If no column holds categories, it takes one matrix `X` with all the columns. Otherwise it takes
    /// a vector for each column that it uses, by name, with an empty label for a missing one. It gives the
    /// matrix `prediction` or, for a classifier, the vector `label` and the matrix `probabilities`.
    pub fn graph(&self) -> Result<Graph> {
        let parts = &self.0;
        let graph = Builder::avoiding(self.inputs().map(|(name, _)| name));
        let (points, blank) = trace_points(&graph, &parts.inputs);
        let scaled =
            parts.remainder.trace(points, parts.inputs.dim(), parts.polynomial.trace(points))?;
        let (centers, units) =
            parts.targets.iter().map(|target| (target.center, target.unit)).unzip();
        let f = scaled * graph.row(units) + graph.row(centers) + blank;
        let shape = [None, Some(self.outputs().len())];
        if let Some(classes) = &parts.classes {
            let logits = if parts.targets.len() == 1 { graph.concat(&[f * 0.0, f]) } else { f };
            let numbers =
                classes.labels.iter().map(|label| label.parse().ok().filter(|_| classes.numeric));
            let (labels, element) = match numbers.collect() {
                Some(numbers) => (Elements::Integers(numbers), Element::Integer),
                None => (Elements::Texts(classes.labels.clone()), Element::Text),
            };
            let best = logits.setting("ArgMax", "axis", 1).reshape(&[-1]);
            graph.output(
                "label",
                graph.constant(&[classes.labels.len()], labels).gather(best, 0),
                element,
                &[None],
            );
            graph.output(
                "probabilities",
                logits.setting("Softmax", "axis", 1),
                Element::Double,
                &shape,
            );
        } else {
            let mut prediction = match parts.options.loss {
                Loss::Logistic => graph.number(1.0) / (f.apply("Neg").apply("Exp") + 1.0),
                Loss::Poisson => f.apply("Exp"),
                _ => f,
            };
            for (end, operation) in
                ["Max", "Min"].into_iter().enumerate().filter(|_| !parts.limits.is_empty())
            {
                prediction = prediction.with(
                    operation,
                    graph.row(parts.limits.iter().map(|ends| ends[end]).collect()),
                ) + blank;
            }
            graph.output("prediction", prediction, Element::Double, &shape);
        }
        Ok(graph.finish())
    }
}

/// The points, which are finite; and a column that is NaN where an input is missing, and else 0.
fn trace_points<'g>(graph: &'g Builder, inputs: &InputMap) -> (Value<'g>, Value<'g>) {
    let is_matrix = inputs.columns.iter().all(|column| column.kind() != InputKind::Category);
    let matrix =
        is_matrix.then(|| graph.input("X", Element::Double, &[None, Some(inputs.columns.len())]));
    let (zero, mut gaps) = (graph.number(0.0), Vec::new());
    let mut cells = Vec::new();
    for (index, column) in inputs.columns.iter().enumerate() {
        cells.push(match &column.encoding {
            Encoding::Number { fill, .. }
            | Encoding::Angle(Angle { fill, .. })
            | Encoding::Latitude { fill } => {
                let own = || graph.input(&column.name, Element::Double, &[None]).unsqueeze(1);
                let cell = matrix.map_or_else(own, |matrix| matrix.column(index));
                let gap = cell * 0.0;
                gaps.extend(fill.is_none().then_some(gap));
                gap.with("Equal", zero).select(cell, graph.number(fill.unwrap_or(0.0)))
            }
            Encoding::Category { levels, impute, .. } => {
                let (level, missing) =
                    trace_level(graph.input(&column.name, Element::Text, &[None]), levels);
                gaps.extend((!impute).then(|| {
                    level
                        .with("Equal", graph.integers(vec![missing]))
                        .select(graph.number(f64::NAN), zero)
                }));
                level
            }
            Encoding::Constant | Encoding::Ignored => zero,
        });
    }
    let mut features = Vec::new();
    let scalings: Vec<_> = inputs.features().into_iter().map(|(_, scaling)| scaling).collect();
    for ((column, axes), &cell) in inputs
        .columns
        .iter()
        .zip(inputs.axes())
        .zip(&cells)
        .filter(|((_, axes), _)| !axes.is_empty())
    {
        let own = match &column.encoding {
            Encoding::Angle(angle) => {
                trace_direction(cell / angle.radius(), angle.latitude.map(|index| cells[index]))
            }
            Encoding::Category { .. } => cell
                .with("Equal", graph.integers((0..axes.len() as i64).collect()))
                .cast(Element::Double),
            _ => cell,
        };
        let (centers, units) =
            scalings[axes.clone()].iter().map(|own| (own.center, own.unit)).unzip();
        let warps = inputs.warps.iter().filter(|(axis, _)| *axis == axes.start);
        features.push(
            warps.fold((own - graph.row(centers)) / graph.row(units), |feature, (_, warp)| {
                trace_warp(feature, warp)
            }),
        );
    }
    // A model of no features still needs to know the number of rows.
    let points = match matrix {
        Some(matrix) if features.is_empty() => matrix.with("Equal", zero).cast(Element::Double),
        _ => graph.concat(&features),
    };
    (points, gaps.into_iter().fold(zero, |sum, gap| sum + gap))
}

/// A column with the index of each label among `levels`, or −1; and the index that a missing one gets.
fn trace_level<'g>(labels: Value<'g>, levels: &[Option<String>]) -> (Value<'g>, i64) {
    let mut keys: Vec<String> =
        levels.iter().map(|level| level.clone().unwrap_or_default()).collect();
    if !keys.iter().any(String::is_empty) {
        keys.push(String::new());
    }
    let attributes = vec![
        ("values_int64s", Attribute::Integers((0..keys.len() as i64).collect())),
        ("keys_strings", Attribute::Texts(keys)),
        ("default_int64", Attribute::Integer(-1)),
    ];
    (labels.graph().node("LabelEncoder", &[labels], attributes).unsqueeze(1), levels.len() as i64)
}

fn trace_direction<'g>(radians: Value<'g>, latitude: Option<Value<'g>>) -> Value<'g> {
    let waves = |radians: Value<'g>| [radians + FRAC_PI_2, radians].map(|own| own.apply("Sin"));
    let circle = radians.graph().concat(&waves(radians));
    latitude.map_or(circle, |latitude| {
        let [ring, height] = waves(latitude * (PI / 180.0));
        radians.graph().concat(&[circle * ring, height])
    })
}

fn trace_warp<'g>(u: Value<'g>, warp: &Warp) -> Value<'g> {
    warp.bends.iter().fold(u * warp.slope + warp.shift, |sum, &[at, height]| {
        sum + ((u - at) / warp.width).asinh() * height
    })
}
