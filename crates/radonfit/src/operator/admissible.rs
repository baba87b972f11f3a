//! Which operators go with which exponents and dimensions.

use super::{Base, Kind, Operator};
use crate::{Error, Result};

impl Operator {
    /// Fails unless point values are continuous in `‖L_R f‖_p`, which needs `γ₁ > 1/p`.
    pub(crate) fn check_exponent(&self, p: f64) -> Result<()> {
        let growth = self.growth();
        let (condition, remedy) = match &self.0 {
            _ if p == 2.0 => return Ok(()),
            Kind::Gaussian | Kind::Quadric(_) => classical("gaussian_ridge".into()),
            Kind::Matern(nu) => classical(format!("bessel:{}", nu + 1.0)),
            Kind::Duchon(order) => classical(format!("laplacian:{}", order.max(1.5))),
            _ if growth * p > 1.0 => return Ok(()),
            kind => {
                let enough = ((10.0 / p).floor() + 1.0) / 10.0;
                let nearest = match kind {
                    Kind::Laplacian(_) => format!("laplacian:{enough}"),
                    Kind::Shaped { base: Base::Bessel(_), integration: 0.0 } => {
                        format!("bessel:{enough}")
                    }
                    _ => format!("a symbol that grows like ω^{enough}"),
                };
                (
                    format!("its symbol grows like ω^{growth}, and must grow faster than ω^(1/p)"),
                    format!("use {nearest}, or a p above {:.3}", growth.recip()),
                )
            }
        };
        Err(Error::Inadmissible { subject: format!("{self} at p = {p}"), condition, remedy })
    }

    /// Fails if the operator has no kernel in `dim` dimensions.
    pub(crate) fn check_dimension(&self, dim: usize) -> Result<()> {
        match self.0 {
            Kind::Duchon(order) if 2.0 * order <= dim as f64 => Err(Error::Inadmissible {
                subject: format!("{self} with {dim} features"),
                condition: "its order must be above half the number of features".into(),
                remedy: match (dim + 1) as f64 / 2.0 {
                    least if least <= Self::MAX_ORDER => format!("use duchon:{least}, or linear"),
                    _ => {
                        "use linear, which has the kernel of the lowest order that would do".into()
                    }
                },
            }),
            _ => Ok(()),
        }
    }
}

fn classical(nearest: String) -> (String, String) {
    let condition =
        "a classical kernel penalises ‖L f‖² with no Radon transform, so it needs p = 2";
    (condition.into(), format!("use {nearest}, or p = 2"))
}
