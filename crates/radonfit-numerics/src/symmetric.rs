//! An even or odd function of one variable, from a table in the square of that variable.

use std::sync::Arc;

use pulp::Simd;

use crate::piecewise::Piecewise;
use crate::simd::F64;

/// `scale · G(v²)`, times `v` if it is odd, where `v = stretch · u` for the argument `u`.
#[derive(Clone, Debug)]
pub struct Symmetric {
    /// `G` and its derivative.
    tables: Arc<[Piecewise; 2]>,
    odd: bool,
    stretch: f64,
    scale: f64,
}

impl Symmetric {
    /// The function with this table of `G`.
    pub fn new(table: Piecewise, odd: bool) -> Self {
        let slope = table.derivative();
        Self { tables: Arc::new([table, slope]), odd, stretch: 1.0, scale: 1.0 }
    }

    /// The function `scale · self(u / length)`.
    pub fn scaled(&self, length: f64, scale: f64) -> Self {
        Self { stretch: self.stretch / length, scale: self.scale * scale, ..self.clone() }
    }

    /// Replaces each argument by the derivative of this order, from 0 to 2.
    /// A corner at zero is rounded by adding `width²` to the square of the argument.
    pub fn apply(&self, order: usize, width: f64, arguments: &mut [f64]) {
        match (order, self.odd) {
            (0, false) => vectorized!(|simd| self.pass::<_, 0, false>(simd, width, arguments)),
            (0, true) => vectorized!(|simd| self.pass::<_, 0, true>(simd, width, arguments)),
            (1, false) => vectorized!(|simd| self.pass::<_, 1, false>(simd, width, arguments)),
            (1, true) => vectorized!(|simd| self.pass::<_, 1, true>(simd, width, arguments)),
            (_, false) => vectorized!(|simd| self.pass::<_, 2, false>(simd, width, arguments)),
            (_, true) => vectorized!(|simd| self.pass::<_, 2, true>(simd, width, arguments)),
        }
    }

    #[inline(always)]
    fn pass<S: Simd, const ORDER: i32, const ODD: bool>(
        &self,
        simd: S,
        width: f64,
        arguments: &mut [f64],
    ) {
        let [value, slope] = &*self.tables;
        let (stretch, scale) = (self.stretch, self.scale * self.stretch.powi(ORDER));
        let rounding = (width * stretch).powi(2);
        F64::map(
            simd,
            arguments,
            #[inline(always)]
            |u| {
                let v = u * stretch;
                let s = v.mul_add(v, v.constant(rounding));
                let table = if ORDER == 0 || (ORDER == 1 && ODD) { value } else { slope };
                let (g, next) = table.with_slope(s);
                let result = match (ORDER, ODD) {
                    (0, false) => g,
                    (0, true) => v * g,
                    (1, false) => v * g * 2.0,
                    (1, true) => g + v * v * next * 2.0,
                    (_, false) => g * 2.0 + v * v * next * 4.0,
                    (_, true) => v * (g * 6.0 + v * v * next * 4.0),
                };
                result * scale
            },
        );
    }
}
