//! Round numbers along an axis, and their text.

use crate::Axis;

/// About `count` round numbers within a range.
pub fn linear([from, to]: [f64; 2], count: usize) -> Vec<f64> {
    let (low, high) = (from.min(to), from.max(to));
    let rough = (high - low) / count as f64;
    let decade = 10f64.powf(rough.log10().floor());
    let step = [1.0, 2.0, 5.0].into_iter().find(|own| own * decade >= 0.8 * rough).unwrap_or(10.0)
        * decade;
    let first = (low / step - 1e-9).ceil();
    (0..3 * count)
        .map(|k| (first + k as f64) * step + 0.0)
        .take_while(|tick| *tick <= high + 1e-9 * step)
        .collect()
}

/// The places of an axis's ticks, with their text.
pub fn labelled(axis: &Axis) -> Vec<(f64, String)> {
    if !axis.names.is_empty() {
        return axis
            .names
            .iter()
            .zip(0..)
            .map(|(name, place)| (f64::from(place), name.clone()))
            .collect();
    } else if axis.log {
        let decades: Vec<f64> = linear(axis.range.map(f64::log10), 5)
            .into_iter()
            .filter(|own| (own - own.round()).abs() < 1e-6)
            .collect();
        if decades.len() > 1 {
            let text = |power: f64| {
                if power.abs() < 3.5 {
                    10f64.powi(power as i32).to_string()
                } else {
                    format!("1e{power}")
                }
            };
            return decades
                .into_iter()
                .map(f64::round)
                .map(|power| (10f64.powf(power), text(power)))
                .collect();
        }
    }
    let ticks = linear(axis.range, 5);
    let decade = |value: f64| (value.abs().log10() + 1e-6).floor() as i32;
    let (last, first) = (
        decade(ticks.get(1).map_or(1.0, |second| second - ticks[0])),
        decade(axis.range[0].abs().max(axis.range[1].abs())),
    );
    let text = |tick: f64| match (first, tick) {
        (-4..8, _) => format!("{tick:.*}", (-last).max(0) as usize),
        (_, 0.0) => "0".into(),
        _ => format!("{tick:.*e}", (decade(tick) - last).clamp(0, 15) as usize),
    };
    // Long numbers need more room.
    let stride =
        if ticks.iter().map(|&tick| text(tick).len() + 1).sum::<usize>() > 44 { 2 } else { 1 };
    ticks.into_iter().step_by(stride).map(|tick| (tick, text(tick))).collect()
}
