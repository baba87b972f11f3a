"""The Radon domain: the operators under the models, and what a model is in that domain.

``R f(t, xi)`` integrates f over the hyperplane ``xi @ x == t``. ``K_rad`` filters along t by
``c_d * abs(w)**(d - 1)``, and its odd variant by ``-1j * sign(w)`` times that. ``L_R f`` is as the
fits have it, for a sphere of measure 1: the sphere's area times ``K_rad R L f``.
"""

from ._closed_forms import (
    basis_function,
    dual_basis,
    duality_map,
    filtered_ridge,
    isotropic,
    project,
    remainder,
    window,
    window_spectrum,
)
from ._geometry import Geometry
from ._models import Density, Spikes, density, scaling, spikes
from ._tomography import iradon, radon

__all__ = [
    "Density",
    "Geometry",
    "Spikes",
    "basis_function",
    "density",
    "dual_basis",
    "duality_map",
    "filtered_ridge",
    "iradon",
    "isotropic",
    "project",
    "radon",
    "remainder",
    "scaling",
    "spikes",
    "window",
    "window_spectrum",
]
