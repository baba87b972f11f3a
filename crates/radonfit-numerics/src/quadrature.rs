//! Quadrature rules made of Gauss–Legendre panels.

use std::f64::consts::PI;

const NODES: usize = 16;

/// Nodes and weights on `[0, end]`: Gauss–Legendre panels that halve `levels` times towards 0.
pub fn graded(end: f64, levels: i32) -> Vec<(f64, f64)> {
    let rule = gauss_legendre();
    let panel = |level: i32| {
        let high = end * 0.5f64.powi(level);
        let half = if level == levels { high / 2.0 } else { high / 4.0 };
        rule.map(|(node, weight)| (high - half + half * node, half * weight))
    };
    (0..=levels).flat_map(panel).collect()
}

/// Nodes and weights on `count` equal Gauss–Legendre panels from `start` to `end`.
pub fn panels(start: f64, end: f64, count: usize) -> impl Iterator<Item = (f64, f64)> {
    let (rule, half) = (gauss_legendre(), (end - start) / (2 * count) as f64);
    (0..count).flat_map(move |panel| {
        rule.map(|(node, weight)| (start + half * ((2 * panel + 1) as f64 + node), half * weight))
    })
}

/// The rule on `[−1, 1]`, by Newton's method on the Legendre polynomial.
fn gauss_legendre() -> [(f64, f64); NODES] {
    std::array::from_fn(|i| {
        let n = NODES as f64;
        let (mut x, mut slope) = ((PI * (i as f64 + 0.75) / (n + 0.5)).cos(), 0.0);
        for _ in 0..6 {
            let (before, value) = (1..NODES)
                .map(|k| k as f64)
                .fold((1.0, x), |(a, b), k| (b, ((2.0 * k + 1.0) * x * b - k * a) / (k + 1.0)));
            slope = n * (x * value - before) / (x * x - 1.0);
            x -= value / slope;
        }
        (x, 2.0 / ((1.0 - x * x) * slope * slope))
    })
}

#[cfg(test)]
mod tests {
    #[test]
    fn integrates_a_logarithm_and_a_high_power() {
        let integral =
            |f: fn(f64) -> f64| super::graded(1.0, 50).iter().map(|(x, w)| w * f(*x)).sum::<f64>();
        assert!((integral(f64::ln) + 1.0).abs() < 1e-14);
        assert!((integral(|x| x.powi(30)) - 1.0 / 31.0).abs() < 1e-15);
    }
}
