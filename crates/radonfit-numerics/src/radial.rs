//! Functions of the squared distance `s = r²`, on vectors.

use std::sync::Arc;

use pulp::Simd;

use crate::pairs::GROUP;
use crate::piecewise::Piecewise;
use crate::simd::F64;

/// A radial function. Where it is unbounded at `s = 0` it is given the value 0 there.
#[derive(Clone, Debug)]
pub struct Radial(pub(crate) Form);

#[derive(Clone, Debug)]
pub(crate) enum Form {
    Power(Power),
    Tabulated(Tabulated),
}

impl Radial {
    /// `±r^exponent` for a positive exponent (times `ln r` if it is even), up to a positive factor
    /// and a multiple of `r^(2n)`, with the sign that makes it conditionally positive definite
    /// against polynomials of degree `n = ⌈(exponent − 1)/2⌉`.
    pub fn polyharmonic(exponent: f64) -> Self {
        Self(Form::Power(Power::polyharmonic(exponent)))
    }

    /// `scale · table((r / length)²)`.
    pub fn tabulated(table: Arc<Piecewise>, length: f64, scale: f64) -> Self {
        Self(Form::Tabulated(Tabulated { table, stretch: length.powi(-2), scale, exact: None }))
    }

    /// The same function from a table, if that is faster than its formula.
    pub fn accelerated(self) -> Self {
        let Form::Power(power) = self.0 else { return self };
        let excess = match (power.shape, power.power) {
            (Shape::Root, ..=2) | (Shape::Log, 1) => return self,
            (Shape::Root, _) => 1.0,
            (Shape::Log, _) => 0.0,
            (Shape::Fraction(excess), _) => excess,
        };
        let table =
            Piecewise::new(0.0, f64::from(power.power) + excess / 2.0, |s| self.value(s.sqrt()));
        let table = Arc::new(table.with_value_at_zero(power.at_zero()));
        Self(Form::Tabulated(Tabulated { table, stretch: 1.0, scale: 1.0, exact: Some(power) }))
    }

    /// `φ′(r)/r`: the gradient of `φ(‖x‖)` is this times `x`.
    pub fn derivative(&self) -> Self {
        Self(match &self.0 {
            Form::Power(power) | Form::Tabulated(Tabulated { exact: Some(power), .. }) => {
                Form::Power(power.derivative())
            }
            &Form::Tabulated(Tabulated { ref table, stretch, scale, .. }) => {
                let (table, scale) = (Arc::new(table.derivative()), 2.0 * stretch * scale);
                Form::Tabulated(Tabulated { table, stretch, scale, exact: None })
            }
        })
    }

    /// Whether the function has a finite limit at `s = 0`.
    pub fn is_bounded(&self) -> bool {
        match &self.0 {
            Form::Power(power) => power.is_bounded(),
            Form::Tabulated(tabulated) => tabulated.table.is_bounded(),
        }
    }

    /// Replaces each squared distance by the value there.
    pub fn apply(&self, squares: &mut [f64]) {
        specialized!(self, |profile| vectorized!(|simd| {
            F64::map(
                simd,
                squares,
                #[inline(always)]
                |s| profile.at(s) * profile.factor(),
            );
        }));
    }

    /// The value at the distance `r`.
    pub fn value(&self, r: f64) -> f64 {
        let mut values = [r * r];
        specialized!(self, |profile| {
            F64::map(pulp::Scalar128b, &mut values, |s| profile.at(s) * profile.factor());
        });
        values[0]
    }
}

#[derive(Clone, Debug)]
pub(crate) struct Tabulated {
    table: Arc<Piecewise>,
    stretch: f64,
    scale: f64,
    /// The formula that the table stands for, from which derivatives are taken.
    exact: Option<Power>,
}

/// `s^power · (scale · shape(s) + shift)`, a family that is closed under differentiation by `s`.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Power {
    pub shape: Shape,
    pub power: i32,
    pub scale: f64,
    pub shift: f64,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Shape {
    /// `r`.
    Root,
    /// `ln r`.
    Log,
    /// `(r^δ − 1)/δ` for `0 < |δ| < 1`, which passes through `ln r` without cancellation.
    Fraction(f64),
}

impl Power {
    fn polyharmonic(exponent: f64) -> Self {
        let power = ((exponent - 1.0) / 2.0).ceil();
        let shape = match exponent - 2.0 * power {
            1.0 => Shape::Root,
            0.0 => Shape::Log,
            excess => Shape::Fraction(excess),
        };
        let power = power as i32;
        Self { shape, power, scale: if power % 2 == 0 { -1.0 } else { 1.0 }, shift: 0.0 }
    }

    fn derivative(self) -> Self {
        let (excess, constant) = match self.shape {
            Shape::Root => (1.0, 0.0),
            Shape::Log => (0.0, self.scale),
            Shape::Fraction(excess) => (excess, self.scale),
        };
        let exponent = f64::from(2 * self.power);
        Self {
            shape: self.shape,
            power: self.power - 1,
            scale: (exponent + excess) * self.scale,
            shift: exponent * self.shift + constant,
        }
    }

    fn is_bounded(self) -> bool {
        match self.shape {
            Shape::Root => self.power >= 0,
            Shape::Log => self.power > 0,
            Shape::Fraction(excess) => f64::from(2 * self.power) + excess > 0.0,
        }
    }

    fn at_zero(self) -> f64 {
        match self.shape {
            Shape::Fraction(excess) if self.power == 0 && excess > 0.0 => {
                self.shift - self.scale / excess
            }
            _ => 0.0,
        }
    }
}

/// A radial function as the inner loops see it: `factor() · at(s)`.
pub(crate) trait Profile: Copy {
    fn at<S: Simd>(self, s: F64<S>) -> F64<S>;
    fn factor(self) -> f64;

    /// Replaces each of a group of squared distances by `at` of it.
    #[inline(always)]
    fn at_group<S: Simd>(self, simd: S, squares: &mut [f64; GROUP]) {
        for s in S::as_mut_simd_f64s(squares).0 {
            *s = self.at(F64(simd, *s)).1;
        }
    }
}

/// `scale · r · s^POWER`.
#[derive(Clone, Copy)]
pub(crate) struct OddPower<const POWER: usize>(pub f64);

impl<const POWER: usize> Profile for OddPower<POWER> {
    #[inline(always)]
    fn at<S: Simd>(self, s: F64<S>) -> F64<S> {
        let mut value = s.sqrt();
        for _ in 0..POWER {
            value = value * s;
        }
        value
    }

    fn factor(self) -> f64 {
        self.0
    }
}

/// `scale · s ln r`.
#[derive(Clone, Copy)]
pub(crate) struct ThinPlate(pub f64);

impl Profile for ThinPlate {
    #[inline(always)]
    fn at<S: Simd>(self, s: F64<S>) -> F64<S> {
        s * s.ln()
    }

    fn factor(self) -> f64 {
        0.5 * self.0
    }

    /// All divisions come first, or the processor would wait for each.
    #[inline(always)]
    fn at_group<S: Simd>(self, simd: S, squares: &mut [f64; GROUP]) {
        let (squares, mut parts) = (S::as_mut_simd_f64s(squares).0, [[0.0; GROUP]; 2]);
        let [ks, fs] = &mut parts;
        let (ks, fs) = (S::as_mut_simd_f64s(ks).0, S::as_mut_simd_f64s(fs).0);
        for i in 0..GROUP / S::F64_LANES {
            let [k, f] = F64(simd, squares[i]).ln_parts();
            (ks[i], fs[i]) = (k.1, f.1);
        }
        for i in 0..GROUP / S::F64_LANES {
            let logarithm = F64::ln_of_parts([F64(simd, ks[i]), F64(simd, fs[i])]);
            squares[i] = (F64(simd, squares[i]) * logarithm).1;
        }
    }
}

impl Profile for &Tabulated {
    #[inline(always)]
    fn at<S: Simd>(self, s: F64<S>) -> F64<S> {
        self.table.at(s * self.stretch)
    }

    fn factor(self) -> f64 {
        self.scale
    }
}

impl Profile for Power {
    #[inline(always)]
    fn at<S: Simd>(self, s: F64<S>) -> F64<S> {
        let shape = match self.shape {
            Shape::Root => s.sqrt(),
            Shape::Log => s.ln() * 0.5,
            Shape::Fraction(excess) => (s.ln() * (0.5 * excess)).exp_m1() * excess.recip(),
        };
        let mut value = shape.mul_add(s.constant(self.scale), s.constant(self.shift));
        for _ in 0..self.power {
            value = value * s;
        }
        for _ in self.power..0 {
            value = value / s;
        }
        s.if_zero(self.at_zero(), value)
    }

    fn factor(self) -> f64 {
        1.0
    }
}

/// Evaluates the body with `$profile` bound to the fastest [`Profile`] of a [`Radial`].
macro_rules! specialized {
    ($radial:expr, |$profile:ident| $body:expr) => {{
        use $crate::radial::{OddPower, Shape, ThinPlate};
        match &$radial.0 {
          $crate::radial::Form::Tabulated(table) => specialized!(@with $profile = table, $body),
          &$crate::radial::Form::Power(radial) => match (radial.shape, radial.power, radial.shift) {
            (Shape::Root, 0, 0.0) => specialized!(@with $profile = OddPower::<0>(radial.scale), $body),
            (Shape::Root, 1, 0.0) => specialized!(@with $profile = OddPower::<1>(radial.scale), $body),
            (Shape::Root, 2, 0.0) => specialized!(@with $profile = OddPower::<2>(radial.scale), $body),
            (Shape::Log, 1, 0.0) => specialized!(@with $profile = ThinPlate(radial.scale), $body),
            _ => specialized!(@with $profile = radial, $body),
          },
        }
    }};
    (@with $profile:ident = $value:expr, $body:expr) => {{
        let $profile = $value;
        $body
    }};
}
pub(crate) use specialized;
