//! Any function of a square, as polynomials on equal pieces of its logarithm.

use std::array::from_fn;
use std::f64::consts::{LN_2, PI};

use radonfit_numerics::piecewise::{OCTAVES, interpolate};

use super::{Element, Value};

/// That keeps 14 digits, which sums of smooth kernels need: their terms cancel.
const PIECES_PER_UNIT: f64 = 12.0;

/// `function` at each of `squares`, over the range of the library's own tables.
pub fn tabulated<'g>(squares: Value<'g>, function: impl Fn(f64) -> f64) -> Value<'g> {
    let reach = f64::from(2 * OCTAVES) * LN_2;
    let nodes: [f64; 8] = from_fn(|i| 0.5 + 0.5 * (PI * (i as f64 + 0.5) / 8.0).cos());
    let half = (reach * PIECES_PER_UNIT).ceil();
    let piece = |index: usize| {
        interpolate(
            nodes,
            nodes.map(|node| function(((index as f64 - half + node) / PIECES_PER_UNIT).exp())),
        )
    };
    let mut pieces: Vec<[f64; 8]> = (0..2 * half as usize).map(piece).collect();
    pieces[0] = from_fn(|power| if power == 0 { function(0.0) } else { 0.0 });

    let place = squares.clamp((-reach).exp(), reach.exp()).apply("Log") * PIECES_PER_UNIT;
    let index = (place + half).cast(Element::Integer);
    let coefficient = |power: usize| {
        squares.graph().row(pieces.iter().map(|piece| piece[power]).collect()).gather(index, 0)
    };
    (place - (index.cast(Element::Double) - half)).polynomial((0..8).map(coefficient))
}
