//! An operator's activation and kernel, at length 1.

use radonfit::{Operator, Parity, Result};

use crate::panel::MODEL;
use crate::{Axis, Layer, Panel};

const POINTS: usize = 600;

fn curve(title: String, x: Axis, label: &str, values: Vec<f64>) -> Panel {
    let line =
        Layer::line(x.middles(POINTS).zip(values.iter().copied()).map(<[f64; 2]>::from), MODEL, "");
    Panel::new(title, x, Axis::around(label, values.into_iter()), vec![line])
}

/// The activation as people know it.
pub fn activation(operator: &Operator, parity: Parity) -> Result<Panel> {
    let x = Axis::exact("argument, in lengths", [-5.0, 5.0]);
    let mut values: Vec<f64> = x.middles(POINTS).collect();
    operator.activation(parity)?.apply(&mut values);
    Ok(curve(format!("Activation of {}", operator.name(1.0)), x, "activation", values))
}

/// The kernel at `p = 2` in `dim` dimensions.
pub fn kernel(operator: &Operator, dim: usize) -> Result<Panel> {
    let x = Axis::exact("distance, in lengths", [0.0, 5.0]);
    let values = x.middles(POINTS).map(operator.kernel(dim)?).collect();
    Ok(curve(format!("Kernel of {operator} in {dim}-D"), x, "kernel", values))
}
