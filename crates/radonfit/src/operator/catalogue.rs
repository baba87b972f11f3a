//! The operators that have names. A new smooth one is an entry in [`NAMED`].

use std::f64::consts::{FRAC_PI_2, LN_2, PI};

use serde::Serialize;

/// The Laplacians that have names, with their orders.
pub const POWERS: [(&str, f64); 5] =
    [("linear", 1.0), ("thin_plate", 1.5), ("cubic", 2.0), ("relu", 2.0), ("quintic", 3.0)];

/// Hardy's kernels `±(1 + r²)^β`, with their powers. They are defined by the kernel, not the symbol.
pub const QUADRICS: [(&str, f64); 3] =
    [("multiquadric", 0.5), ("inverse_multiquadric", -0.5), ("inverse_quadratic", -1.0)];

/// An operator whose symbol is `ω^order · exp(ln_shape(ω))` and outgrows every power.
#[derive(Debug)]
pub struct Named {
    pub name: &'static str,
    pub order: f64,
    pub ln_shape: fn(f64) -> f64,
    /// People know `σ(t) = gain · (ρ(t) − ρ(0)) + at_zero + slope · t`, as `[gain, at_zero, slope]`.
    pub known_as: [f64; 3],
    symbol: &'static str,
    activation: &'static str,
}

impl PartialEq for Named {
    fn eq(&self, other: &Self) -> bool {
        self.name == other.name
    }
}

pub static NAMED: [Named; 7] = [
    Named {
        name: "gaussian_ridge",
        order: 0.0,
        ln_shape: |w| w * w / 2.0,
        known_as: [2.506_628_274_631_000_7, 1.0, 0.0],
        symbol: "exp(w^2/2)",
        activation: "exp(-t^2/2)",
    },
    Named {
        name: "tanh",
        order: 1.0,
        ln_shape: |w| ln_sinhc(FRAC_PI_2 * w),
        known_as: [-2.0, 0.0, 0.0],
        symbol: "(2/pi) sinh(pi w/2)",
        activation: "tanh t",
    },
    Named {
        name: "arctan",
        order: 1.0,
        ln_shape: |w| w,
        known_as: [-PI, 0.0, 0.0],
        symbol: "w exp(w)",
        activation: "arctan t",
    },
    Named {
        name: "erf",
        order: 1.0,
        ln_shape: |w| w * w / 4.0,
        known_as: [-2.0, 0.0, 0.0],
        symbol: "w exp(w^2/4)",
        activation: "erf t",
    },
    Named {
        name: "softplus",
        order: 2.0,
        ln_shape: |w| ln_sinhc(PI * w),
        known_as: [-1.0, LN_2, 0.5],
        symbol: "w sinh(pi w)/pi",
        activation: "ln(1 + exp t)",
    },
    Named {
        name: "gelu",
        order: 2.0,
        ln_shape: |w| w * w / 2.0 - (w * w).ln_1p(),
        known_as: [-1.0, 0.0, 0.5],
        symbol: "w^2 exp(w^2/2)/(1 + w^2)",
        activation: "t Phi(t)",
    },
    Named {
        name: "silu",
        order: 2.0,
        ln_shape: |w| ln_sinhc(PI * w) + ((PI * w).tanh() / (PI * w)).ln(),
        known_as: [-1.0, 0.0, 0.5],
        symbol: "sinh(pi w) tanh(pi w)/pi^2",
        activation: "t/(1 + exp -t)",
    },
];

/// `ln(sinh x / x)`, without overflow.
fn ln_sinhc(x: f64) -> f64 {
    x + (-(-2.0 * x).exp_m1() / (2.0 * x)).ln()
}

/// One line of the catalogue, in plain text for people to read.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Entry {
    /// The name. Capitals stand for a parameter.
    pub name: &'static str,
    /// The symbol, as a function of the frequency `w`.
    pub symbol: &'static str,
    /// The activation of the default parity; for a classical operator, its kernel.
    pub activation: &'static str,
    /// The degree of the polynomials that are not penalised.
    pub degree: &'static str,
    /// The admissible exponents.
    pub p: &'static str,
    /// Whether the operator has a length scale.
    pub length: bool,
}

/// Every operator that has a name.
pub fn catalogue() -> Vec<Entry> {
    let entry = |length| {
        move |[name, symbol, activation, degree, p]: [&'static str; 5]| Entry {
            name,
            symbol,
            activation,
            degree,
            p,
            length,
        }
    };
    let powers = [
        ["linear", "w", "step", "0", "above 1"],
        ["thin_plate", "w^1.5", "|t|^0.5", "1", "any"],
        ["cubic", "w^2", "max(t, 0)", "1", "any"],
        ["relu", "w^2", "max(t, 0)", "1", "any"],
        ["quintic", "w^3", "max(t, 0)^2", "2", "any"],
        ["laplacian:GAMMA", "w^GAMMA", "|t|^(GAMMA - 1)", "below GAMMA", "above 1/GAMMA"],
    ];
    let smooth = NAMED.iter().map(|named| {
        [
            named.name,
            named.symbol,
            named.activation,
            ["none", "0", "1", "2", "3", "4", "5", "6", "7"][named.order.ceil() as usize],
            "any",
        ]
    });
    let others = [
        ["bessel:ALPHA", "(1 + w^2)^(ALPHA/2)", "Bessel potential", "none", "above 1/ALPHA"],
        ["tension", "w (1 + w^2)^0.5", "a rounded step", "0", "any"],
        ["exponential", "1 + w^2", "exp(-|t|)", "none", "any"],
        [
            "integrated:GAMMA:NAME",
            "w^GAMMA times NAME's",
            "integral of NAME's",
            "NAME's + GAMMA",
            "as NAME, or more",
        ],
        ["gaussian", "exp(w^2/2)", "kernel exp(-r^2/4)", "none", "2"],
        ["matern:NU", "(1 + w^2)^(NU/2 + d/4)", "kernel r^NU K_NU(r)", "none", "2"],
        ["multiquadric", "from its kernel", "kernel -(1 + r^2)^0.5", "0", "2"],
        ["inverse_multiquadric", "from its kernel", "kernel (1 + r^2)^-0.5", "none", "2"],
        ["inverse_quadratic", "from its kernel", "kernel 1/(1 + r^2)", "none", "2"],
    ];
    let duchon = ["duchon:GAMMA", "w^GAMMA", "kernel r^(2 GAMMA - d)", "below GAMMA", "2"];
    let scaled = smooth.chain(others).map(entry(true));
    powers.into_iter().map(entry(false)).chain(scaled).chain([entry(false)(duchon)]).collect()
}
