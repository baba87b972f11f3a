//! Vectors of floats with ordinary operators, on the instruction set found at run time.
//!
//! Everything called under [`vectorized!`] must be `#[inline(always)]`, closures included:
//! a function that is not inlined is compiled for the baseline instruction set.

use std::ops::{Add, Div, Mul, Sub};

use bytemuck::{cast_slice, cast_slice_mut};
use pulp::Simd;

/// Evaluates the body with `$simd` bound to the widest instruction set of this processor.
macro_rules! vectorized {
    (|$simd:ident| $body:expr) => {
        match pulp::Arch::new() {
            #[cfg(any(target_arch = "x86", target_arch = "x86_64"))]
            pulp::Arch::V4($simd) => vectorized!(@enter $simd, $body),
            #[cfg(any(target_arch = "x86", target_arch = "x86_64"))]
            pulp::Arch::V3($simd) => vectorized!(@enter $simd, $body),
            #[cfg(target_arch = "aarch64")]
            pulp::Arch::Neon($simd) => vectorized!(@enter $simd, $body),
            _ => {
                let $simd = pulp::Scalar128b;
                $body
            }
        }
    };
    (@enter $simd:ident, $body:expr) => {
        pulp::Simd::vectorize($simd, $crate::simd::once(#[inline(always)] || $body))
    };
}

/// Makes a closure one that is called only once. Any other is called through a shim, which the
/// compiler may leave as a function of its own, without the instruction set.
#[inline(always)]
pub fn once<T>(closure: impl FnOnce() -> T) -> impl FnOnce() -> T {
    closure
}

macro_rules! vector_type {
    (
        $name:ident($scalar:ty, $raw:ident), $splat:ident, $mul_add:ident, $sum:ident,
        methods: $($method:ident = $method_call:ident),*;
        operators: $($operator:ident.$function:ident = $operator_call:ident),*
    ) => {
        #[derive(Clone, Copy)]
        pub struct $name<S: Simd>(pub S, pub S::$raw);

        impl<S: Simd> $name<S> {
            #[inline(always)]
            pub fn splat(simd: S, value: $scalar) -> Self {
                Self(simd, simd.$splat(value))
            }

            /// A constant on the instruction set of `self`.
            #[inline(always)]
            pub fn constant(self, value: $scalar) -> Self {
                Self::splat(self.0, value)
            }

            /// `self * factor + term`, fused where the processor can.
            #[inline(always)]
            pub fn mul_add(self, factor: Self, term: Self) -> Self {
                Self(self.0, self.0.$mul_add(self.1, factor.1, term.1))
            }

            #[inline(always)]
            pub fn sum(self) -> $scalar {
                self.0.$sum(self.1)
            }

            $(#[inline(always)]
            pub fn $method(self, other: Self) -> Self {
                Self(self.0, self.0.$method_call(self.1, other.1))
            })*
        }

        $(impl<S: Simd> $operator for $name<S> {
            type Output = Self;
            #[inline(always)]
            fn $function(self, other: Self) -> Self {
                Self(self.0, self.0.$operator_call(self.1, other.1))
            }
        }

        impl<S: Simd> $operator<$scalar> for $name<S> {
            type Output = Self;
            #[inline(always)]
            fn $function(self, other: $scalar) -> Self {
                self.$function(self.constant(other))
            }
        })*
    };
}

vector_type!(
    F64(f64, f64s), splat_f64s, mul_add_e_f64s, reduce_sum_f64s,
    methods: min = min_f64s, max = max_f64s;
    operators: Add.add = add_f64s, Sub.sub = sub_f64s, Mul.mul = mul_f64s, Div.div = div_f64s
);
vector_type!(
    F32(f32, f32s), splat_f32s, mul_add_e_f32s, reduce_sum_f32s,
    methods: min = min_f32s, max = max_f32s;
    operators: Add.add = add_f32s, Sub.sub = sub_f32s, Mul.mul = mul_f32s
);

impl<S: Simd> F64<S> {
    #[inline(always)]
    pub fn sqrt(self) -> Self {
        Self(self.0, self.0.sqrt_f64s(self.1))
    }

    /// `value` in the lanes where `self` is zero, `otherwise` in the rest.
    #[inline(always)]
    pub fn if_zero(self, value: f64, otherwise: Self) -> Self {
        let simd = self.0;
        let zero = simd.equal_f64s(self.1, simd.splat_f64s(0.0));
        Self(simd, simd.select_f64s(zero, simd.splat_f64s(value), otherwise.1))
    }

    /// Replaces each of `values` by its image.
    #[inline(always)]
    pub fn map(simd: S, values: &mut [f64], function: impl Fn(Self) -> Self) {
        let (vectors, rest) = S::as_mut_simd_f64s(values);
        for vector in vectors {
            *vector = function(Self(simd, *vector)).1;
        }
        if !rest.is_empty() {
            let image = function(Self(simd, simd.partial_load_f64s(rest)));
            simd.partial_store_f64s(rest, image.1);
        }
    }

    /// For each lane, which of a run of rows of four pulp's transposition takes it from.
    /// The compiler folds this to constants.
    #[inline(always)]
    fn row_of_lane(simd: S) -> S::f64s {
        let mut rows = [simd.splat_f64s(0.0); 4];
        let slots: &mut [[u64; 4]] = cast_slice_mut(&mut rows);
        for row in 0..S::F64_LANES {
            slots[row] = [row as u64; 4];
        }
        simd.deinterleave_shfl_f64s(rows)[0]
    }

    /// The four columns of the rows that `row` finds for the lanes of `self`.
    #[inline(always)]
    pub fn gather<'a>(self, row: impl Fn(f64) -> &'a [f64; 4]) -> [Self; 4] {
        let (simd, keys, order) = (self.0, [self.1], [Self::row_of_lane(self.0)]);
        let (keys, order): (&[f64], &[u64]) = (cast_slice(&keys), cast_slice(&order));
        let mut rows = [simd.splat_f64s(0.0); 4];
        let slots: &mut [[f64; 4]] = cast_slice_mut(&mut rows);
        for lane in 0..S::F64_LANES {
            slots[order[lane] as usize] = *row(keys[lane]);
        }
        let [a, b, c, d] = simd.deinterleave_shfl_f64s(rows);
        [Self(simd, a), Self(simd, b), Self(simd, c), Self(simd, d)]
    }

    /// Calls `visit` with each lane of `self` and that lane's row of four columns.
    #[inline(always)]
    pub fn scatter(self, [a, b, c, d]: [Self; 4], mut visit: impl FnMut(f64, [f64; 4])) {
        let (keys, order) = ([self.1], [Self::row_of_lane(self.0)]);
        let (keys, order): (&[f64], &[u64]) = (cast_slice(&keys), cast_slice(&order));
        let rows = self.0.interleave_shfl_f64s([a.1, b.1, c.1, d.1]);
        let slots: &[[f64; 4]] = cast_slice(&rows);
        for lane in 0..S::F64_LANES {
            visit(keys[lane], slots[order[lane] as usize]);
        }
    }

    /// The cubic with these coefficients, lowest power first.
    #[inline(always)]
    pub fn cubic(self, [a, b, c, d]: [Self; 4]) -> Self {
        d.mul_add(self, c).mul_add(self * self, b.mul_add(self, a))
    }

    /// The polynomial with these coefficients, highest power first.
    #[inline(always)]
    pub fn horner<const N: usize>(self, coefficients: [f64; N]) -> Self {
        let mut value = self.constant(coefficients[0]);
        for i in 1..N {
            value = value.mul_add(self, self.constant(coefficients[i]));
        }
        value
    }
}
