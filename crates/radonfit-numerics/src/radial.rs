//! Functions of the squared distance `s = r²`, on vectors.

use pulp::Simd;

use crate::simd::F64;

/// A radial function from a family that is closed under differentiation by `s`:
/// `s^power · (scale · shape(s) + shift)`.
///
/// Where it is unbounded at `s = 0` it is given the value 0 there.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Radial {
    pub(crate) shape: Shape,
    pub(crate) power: i32,
    pub(crate) scale: f64,
    pub(crate) shift: f64,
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

impl Radial {
    /// `±r^exponent` for a positive exponent (times `ln r` if it is even), up to a positive factor
    /// and a multiple of `r^(2n)`, with the sign that makes it conditionally positive definite
    /// against polynomials of degree `n = ⌈(exponent − 1)/2⌉`.
    pub fn polyharmonic(exponent: f64) -> Self {
        let power = ((exponent - 1.0) / 2.0).ceil();
        let shape = match exponent - 2.0 * power {
            1.0 => Shape::Root,
            0.0 => Shape::Log,
            excess => Shape::Fraction(excess),
        };
        let power = power as i32;
        Self { shape, power, scale: if power % 2 == 0 { -1.0 } else { 1.0 }, shift: 0.0 }
    }

    /// `φ′(r)/r`: the gradient of `φ(‖x‖)` is this times `x`.
    pub fn derivative(self) -> Self {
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

    /// Whether the function has a finite limit at `s = 0`.
    pub fn is_bounded(self) -> bool {
        match self.shape {
            Shape::Root => self.power >= 0,
            Shape::Log => self.power > 0,
            Shape::Fraction(excess) => f64::from(2 * self.power) + excess > 0.0,
        }
    }

    /// The value at `s = 0`.
    pub fn at_zero(self) -> f64 {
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
}

impl Profile for Radial {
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
        let radial = $radial;
        match (radial.shape, radial.power, radial.shift) {
            (Shape::Root, 0, 0.0) => specialized!(@with $profile = OddPower::<0>(radial.scale), $body),
            (Shape::Root, 1, 0.0) => specialized!(@with $profile = OddPower::<1>(radial.scale), $body),
            (Shape::Root, 2, 0.0) => specialized!(@with $profile = OddPower::<2>(radial.scale), $body),
            (Shape::Log, 1, 0.0) => specialized!(@with $profile = ThinPlate(radial.scale), $body),
            _ => specialized!(@with $profile = radial, $body),
        }
    }};
    (@with $profile:ident = $value:expr, $body:expr) => {{
        let $profile = $value;
        $body
    }};
}
pub(crate) use specialized;
