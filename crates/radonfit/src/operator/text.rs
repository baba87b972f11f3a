//! An operator as text, and in a model file.

use std::fmt;
use std::str::FromStr;
use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::catalogue::{NAMED, POWERS, QUADRICS, catalogue};
use super::custom::Custom;
use super::{Base, Kind, Operator, in_range};
use crate::{Error, Result};

impl FromStr for Operator {
    type Err = Error;
    fn from_str(text: &str) -> Result<Self> {
        if let Some(&(_, order)) = POWERS.iter().find(|(name, _)| *name == text) {
            return Self::laplacian(order);
        }
        if let Some(&(_, power)) = QUADRICS.iter().find(|(name, _)| *name == text) {
            return Ok(Self(Kind::Quadric(power)));
        }
        if let Some(named) = NAMED.iter().find(|named| named.name == text) {
            return Ok(Self::shaped(Base::Named(named)));
        }
        let mut parts = text.splitn(3, ':');
        match (parts.next(), parts.next().map(str::parse), parts.next()) {
            (Some("gaussian"), None, _) => Ok(Self(Kind::Gaussian)),
            (Some("tension"), None, _) => Ok(Self::TENSION),
            (Some("exponential"), None, _) => Ok(Self::shaped(Base::Bessel(2.0))),
            (Some("laplacian"), Some(Ok(order)), None) => Self::laplacian(order),
            (Some("bessel"), Some(Ok(alpha)), None) => {
                Ok(Self::shaped(Base::Bessel(in_range("the order of bessel", alpha, 0.5, 100.0)?)))
            }
            (Some("matern"), Some(Ok(nu)), None) => {
                Ok(Self(Kind::Matern(in_range("the smoothness of matern", nu, 0.0, 100.0)?)))
            }
            (Some("duchon"), Some(Ok(order)), None) => Ok(Self(Kind::Duchon(in_range(
                "the order of duchon",
                order,
                0.5,
                Self::MAX_ORDER,
            )?))),
            (Some("integrated"), Some(Ok(order)), Some(base))
                if !base.starts_with("integrated") =>
            {
                base.parse::<Self>()?.integrated(order)
            }
            _ => {
                let names: Vec<&str> = catalogue().iter().map(|entry| entry.name).collect();
                let expected =
                    format!("auto, a symbol as a function, or one of {}", names.join(", "));
                Err(Error::bad_option("operator", text, expected))
            }
        }
    }
}

impl fmt::Display for Operator {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.0 {
            Kind::Laplacian(order) => match POWERS.iter().find(|(_, known)| known == order) {
                Some((name, _)) => f.write_str(name),
                None => write!(f, "laplacian:{order}"),
            },
            _ if *self == Self::TENSION => f.write_str("tension"),
            Kind::Shaped { base, integration } => {
                if *integration > 0.0 {
                    write!(f, "integrated:{integration}:")?;
                }
                match base {
                    Base::Named(named) => f.write_str(named.name),
                    Base::Bessel(alpha) => write!(f, "bessel:{alpha}"),
                    Base::Custom(_) => f.write_str("custom"),
                }
            }
            Kind::Gaussian => f.write_str("gaussian"),
            Kind::Quadric(power) => f.write_str(
                QUADRICS.iter().find(|(_, known)| known == power).map_or("", |(name, _)| name),
            ),
            Kind::Matern(nu) => write!(f, "matern:{nu}"),
            Kind::Duchon(order) => write!(f, "duchon:{order}"),
        }
    }
}

/// An operator in a model file.
#[derive(Serialize, Deserialize)]
#[serde(untagged)]
pub enum Saved {
    Name(String),
    Symbol(Custom),
}

impl TryFrom<Saved> for Operator {
    type Error = Error;
    fn try_from(saved: Saved) -> Result<Self> {
        match saved {
            Saved::Name(name) => name.parse(),
            Saved::Symbol(custom) => Ok(Self::shaped(Base::Custom(Arc::new(custom.checked()?)))),
        }
    }
}

impl From<Operator> for Saved {
    fn from(operator: Operator) -> Self {
        let (order, growth) = (operator.order(), operator.growth());
        match &operator.0 {
            Kind::Shaped { base: Base::Custom(custom), .. } => {
                Self::Symbol(Custom { order, growth, ln_shape: custom.ln_shape.clone() })
            }
            _ => Self::Name(operator.to_string()),
        }
    }
}
