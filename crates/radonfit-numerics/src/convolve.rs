//! Filters on rows of samples that are zero beyond their ends.

use std::f64::consts::TAU;

use realfft::RealFftPlanner;
use realfft::num_complex::Complex64;

use crate::{Job, Stopped};

/// A filter, as its response on a grid that is long enough for no row to wrap around.
pub struct Convolution {
    response: Vec<Complex64>,
}

impl Convolution {
    /// The filter with this real response at the frequencies `2π k / size`, for `k` up to `size / 2`.
    pub fn sampled(response: impl Iterator<Item = f64>) -> Self {
        Self { response: response.map(Complex64::from).collect() }
    }

    /// The filter for rows of `len` samples that has the response `gain(ω)` for `ω` from 0 to `π`,
    /// times `−i` if it is `odd`.
    pub fn new(len: usize, odd: bool, gain: impl Fn(f64) -> f64) -> Self {
        // A corner at zero gives the taps a long tail, which a grid of the rows' length would wrap.
        let (size, mut planner) = ((2 * len).next_power_of_two(), RealFftPlanner::new());
        let fine = (64 * size).min(size.max(1 << 21));
        let turn = if odd { -Complex64::I } else { Complex64::ONE };
        let mut response: Vec<_> = (0..=fine / 2)
            .map(|k| turn * gain(TAU * k as f64 / fine as f64) / fine as f64)
            .collect();
        let mut taps = vec![0.0; fine];
        // Its only complaint can be of imaginary parts at the ends, which it ignores.
        let _ = planner.plan_fft_inverse(fine).process(&mut response, &mut taps);
        taps.drain(size / 2..fine - size / 2);
        response.truncate(size / 2 + 1);
        planner.plan_fft_forward(size).process(&mut taps, &mut response).expect("the sizes agree");
        Self { response }
    }

    /// Filters each row of `len` samples in place.
    pub fn apply(&self, rows: &mut [f64], len: usize, job: &Job) -> Result<(), Stopped> {
        let (size, mut planner) = (2 * (self.response.len() - 1), RealFftPlanner::new());
        let (forward, backward) = (planner.plan_fft_forward(size), planner.plan_fft_inverse(size));
        job.for_each(rows.chunks_mut(16 * len), |rows| {
            let (mut padded, mut spectrum) = (forward.make_input_vec(), forward.make_output_vec());
            for row in rows.chunks_mut(len) {
                padded[..len].copy_from_slice(row);
                padded[len..].fill(0.0);
                forward.process(&mut padded, &mut spectrum).expect("the sizes agree");
                spectrum
                    .iter_mut()
                    .zip(&self.response)
                    .for_each(|(own, gain)| *own *= gain / size as f64);
                let _ = backward.process(&mut spectrum, &mut padded);
                row.copy_from_slice(&padded[..len]);
            }
        })
    }
}
