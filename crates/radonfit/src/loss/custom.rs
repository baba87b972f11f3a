//! What a loss must say about itself.

use std::fmt;
use std::sync::Arc;

/// A loss that is convex in `f` and not negative: a smooth part, kinks, or both.
///
/// ```
/// use radonfit::{ConvexLoss, Loss, Options};
///
/// struct PseudoHuber;
///
/// impl ConvexLoss for PseudoHuber {
///     fn smooth(&self, y: f64, f: f64) -> [f64; 3] {
///         let root = (f - y).hypot(1.0);
///         [root - 1.0, (f - y) / root, root.powi(-3)]
///     }
/// }
///
/// let options = Options { loss: Loss::custom(PseudoHuber), ..Options::default() };
/// ```
pub trait ConvexLoss: Send + Sync {
    /// The smooth part at the target `y`: its value, and its first two derivatives by `f`.
    /// Where `f` is not allowed, the value is infinite.
    fn smooth(&self, _y: f64, _f: f64) -> [f64; 3] {
        [0.0; 3]
    }

    /// The kinks that are added to it.
    fn kinks(&self, _y: f64) -> Vec<Kink> {
        Vec::new()
    }

    /// A finite value of `f` that suits `y`. It tells the solver where to start, and at what scale.
    fn guess(&self, y: f64) -> f64 {
        y
    }
}

/// The function of `f` that is 0 at `at`, with one slope to its left and another to its right.
/// It is the largest `u · (f − at) − rounding · u²/2` for `u` between the slopes.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Kink {
    /// Where the slope changes.
    pub at: f64,
    /// At most 0. An infinite slope forbids that side.
    pub left: f64,
    /// At least 0, and above `left`.
    pub right: f64,
    /// If positive, a parabola whose curvature is its reciprocal joins the two slopes.
    pub rounding: f64,
}

impl Kink {
    /// A kink with no rounding.
    pub fn sharp(at: f64, left: f64, right: f64) -> Self {
        Self { at, left, right, rounding: 0.0 }
    }

    pub(crate) fn is_valid(self) -> bool {
        self.at.is_finite()
            && (self.left..=self.right).contains(&0.0)
            && self.left < self.right
            && (0.0..f64::INFINITY).contains(&self.rounding)
    }

    /// The slope at `f`.
    pub(crate) fn slope(self, f: f64) -> f64 {
        if f == self.at {
            0.0
        } else {
            ((f - self.at) / self.rounding).max(self.left).min(self.right)
        }
    }

    /// The lower bound on the value at `f` that the slope `u` gives.
    pub(crate) fn tangent(self, f: f64, u: f64) -> f64 {
        u * (f - self.at - self.rounding * u / 2.0)
    }

    /// The value at `f`, or `None` where it is infinite.
    pub(crate) fn value(self, f: f64) -> Option<f64> {
        Some(self.slope(f)).filter(|u| u.is_finite()).map(|u| self.tangent(f, u))
    }
}

/// A user's loss. One that came from a model file is only a name.
#[derive(Clone)]
pub struct CustomLoss(pub(super) Option<Arc<dyn ConvexLoss>>);

impl fmt::Debug for CustomLoss {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("CustomLoss")
    }
}

impl PartialEq for CustomLoss {
    fn eq(&self, other: &Self) -> bool {
        let address = |loss: &Self| loss.0.as_ref().map(|loss| Arc::as_ptr(loss).addr());
        address(self) == address(other)
    }
}
