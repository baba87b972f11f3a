//! Vectors of floats with ordinary operators, on the instruction set found at run time.
//!
//! Everything called under [`vectorized!`] must be `#[inline(always)]`, closures included:
//! a function that is not inlined is compiled for the baseline instruction set.

use std::ops::{Add, Div, Mul, Sub};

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
        pulp::Simd::vectorize($simd, #[inline(always)] || $body)
    };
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
