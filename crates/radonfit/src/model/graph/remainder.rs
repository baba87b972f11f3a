//! The graph of each kind of remainder.

use faer::{Mat, MatRef};
use radonfit_numerics::cubics::cell_polynomial;
use radonfit_numerics::dense::{column, columns};

use super::tabulate::tabulated;
use super::{Attribute, Element, Value};
use crate::model::profiles::{GROWTH, knot};
use crate::model::{KernelSum, Network, Profiles, Remainder, Spline};
use crate::{Error, Result};

impl Remainder {
    /// `start` plus the values at `points`.
    pub(super) fn trace<'g>(
        &self,
        points: Value<'g>,
        dim: usize,
        start: Value<'g>,
    ) -> Result<Value<'g>> {
        Ok(match self {
            Self::Zero => start,
            Self::KernelSum(sum) => kernel_sum(sum, points, dim, start),
            Self::Spline(own) => start + spline(own, points),
            Self::Profiles(own) => profiles(own, points, dim, start),
            Self::Network(own) => network(own, points, dim, start),
            Self::Each(all) => {
                let columns =
                    all.iter().enumerate().map(|(k, own)| own.trace(points, dim, start.column(k)));
                points.graph().concat(&columns.collect::<Result<Vec<_>>>()?)
            }
            Self::Local(_) => {
                return Err(Error::Unavailable(
                    "a model with neighbors solves a system for each point, so it cannot be exported; fit it without",
                ));
            }
        })
    }
}

fn rows(values: &[f64], dim: usize) -> MatRef<'_, f64> {
    columns(values, dim).transpose()
}

fn kernel_sum<'g>(sum: &KernelSum, points: Value<'g>, dim: usize, start: Value<'g>) -> Value<'g> {
    let (graph, radial, operator) =
        (points.graph(), sum.penalty.radial(1.0), &sum.penalty.operator);
    // A product loses half the digits of a short distance, which only a rough kernel notices.
    let by_product = dim > 3 && sum.penalty.smoothness() >= 1.5;
    let lengths = (points * points).sum(1);
    let axes: Vec<Value> =
        (0..dim).filter(|_| !by_product).map(|axis| points.column(axis)).collect();
    graph.sum_over(
        start,
        [rows(sum.centers(), dim), columns(&sum.coefficients, sum.len())],
        |[centers, coefficients]| {
            let across = centers.apply("Transpose");
            let square = |(axis, &own): (usize, &Value<'g>)| {
                let difference = own - across.gather(graph.integers(vec![axis as i64]), 0);
                difference * difference
            };
            let squares = axes.iter().enumerate().map(square).reduce(|sum, term| sum + term);
            let squares = squares.unwrap_or_else(|| {
                (points.matmul(across * -2.0) + lengths + (across * across).sum(0)).max(0.0)
            });
            let kernel = match operator.whole_order() {
                Some(order) => {
                    (1..order).fold(squares.apply("Sqrt"), |power, _| power * squares)
                        * radial.value(1.0)
                }
                None if *operator == crate::Operator::THIN_PLATE => {
                    squares * squares.max(f64::MIN_POSITIVE).apply("Log") * 0.5
                }
                None => tabulated(squares, |square| radial.value(square.sqrt())),
            };
            kernel.matmul(coefficients)
        },
    )
}

fn network<'g>(network: &Network, points: Value<'g>, dim: usize, start: Value<'g>) -> Value<'g> {
    let tables = [rows(&network.directions, dim), column(&network.offsets), network.outer()];
    points.graph().sum_over(start, tables, |[directions, offsets, coefficients]| {
        let arguments = (points.matmul(directions.apply("Transpose")) - offsets.apply("Transpose"))
            / network.penalty.length;
        if network.penalty.spline_order() == Some(2) {
            return arguments.max(0.0).matmul(coefficients);
        }
        let sides = |square: f64| {
            let mut values = [square.sqrt(), -square.sqrt()];
            network.penalty.activation().apply(&mut values);
            values
        };
        let [right, left] =
            [0, 1].map(|side| tabulated(arguments * arguments, |square| sides(square)[side]));
        arguments
            .with("Greater", points.graph().number(0.0))
            .select(right, left)
            .matmul(coefficients)
    })
}

fn spline<'g>(spline: &Spline, x: Value<'g>) -> Value<'g> {
    let (graph, pieces) = (x.graph(), spline.knots.len() + 1);
    // Where each piece is expanded, and then what no point reaches.
    let mut starts = [&spline.knots[..1], &spline.knots].concat();
    starts.resize(pieces.next_power_of_two(), f64::INFINITY);
    let (starts, mut piece) = (graph.row(starts), (x * 0.0).cast(Element::Integer));
    for level in (0..pieces.next_power_of_two().ilog2()).rev() {
        let further = piece + graph.integers(vec![1 << level]);
        piece = x.with("Less", starts.gather(further, 0)).select(piece, further);
    }
    let (outputs, rows) =
        (spline.derivatives.len() / (pieces * spline.order), piece.reshape(&[-1]));
    let coefficient = |power: usize| {
        let factorial = libm::tgamma(power as f64 + 1.0);
        let table = Mat::from_fn(pieces, outputs, |i, k| {
            spline.derivatives[(k * pieces + i) * spline.order + power] / factorial
        });
        graph.matrix(table.as_ref()).gather(rows, 0)
    };
    (x - starts.gather(piece, 0)).polynomial((0..spline.order).map(coefficient))
}

/// This follows `Profiles::at`.
fn profiles<'g>(profiles: &Profiles, points: Value<'g>, dim: usize, start: Value<'g>) -> Value<'g> {
    let (graph, even, last) = (points.graph(), profiles.even(), profiles.last());
    let (end, splines) = (knot(last, even), rows(&profiles.coefficients, profiles.splines));
    let tails = Mat::from_fn(profiles.len(), 6, |j, entry| {
        let (side, order) = ([-end, end][entry / 3], entry % 3 + 1);
        let own = &profiles.coefficients[j * profiles.splines..][..profiles.splines];
        if order < profiles.outer_terms {
            profiles.at(own, side, order) / libm::tgamma(order as f64 + 1.0)
        } else {
            0.0
        }
    });
    let tables =
        [rows(&profiles.directions, dim), column(&profiles.offsets), splines, tails.as_ref()];
    graph.sum_over(start, tables, |[directions, offsets, splines, tails]| {
        // With a row for each profile.
        let place = directions.matmul(points.apply("Transpose")) - offsets;
        let inside = place.clamp(-end, end);
        let beyond = (inside - inside.clamp(-even, even)) / GROWTH;
        let bent = if end > even { inside + (beyond.asinh() - beyond) * GROWTH } else { inside };
        let cell = (bent + last).clamp(0.0, profiles.splines as f64 - 3.5).cast(Element::Integer);
        let x = bent + (last - 0.5) - cell.cast(Element::Double);
        let term = |i: usize| {
            let shape = cell_polynomial(&std::array::from_fn::<_, 4, _>(|own| f64::from(own == i)));
            let coefficient = graph.node(
                "GatherElements",
                &[splines, cell + graph.integers(vec![i as i64])],
                vec![("axis", Attribute::Integer(1))],
            );
            coefficient * x.polynomial(shape.into_iter().map(|own| graph.number(own)))
        };
        let mut values = (1..4).fold(term(0), |sum, i| sum + term(i));
        let past = [(place - inside).clamp(f64::MIN, 0.0), (place - inside).max(0.0)];
        for (side, step) in past.into_iter().enumerate().filter(|_| profiles.outer_terms > 1) {
            values = values
                + step
                    * step.polynomial(
                        (0..profiles.outer_terms - 1).map(|order| tails.column(3 * side + order)),
                    );
        }
        values.sum(0).apply("Transpose")
    })
}
