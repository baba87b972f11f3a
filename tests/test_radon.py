"""The Radon toolkit against 32-digit values, scikit-image, and the theory."""

import json
import pickle
from itertools import pairwise
from pathlib import Path

import numpy as np
import pytest
import skimage.transform
from numpy.testing import assert_allclose, assert_array_equal
from scipy.special import erfc

from radonfit import RadonRegressor, radon

GOLDEN = json.loads((Path(__file__).parent / "reference/golden.json").read_text("utf-8"))
GAUSSIAN = GOLDEN["radon_gaussian"]
FILTERS = {"radon": None, "filtered": "even", "filtered_odd": "odd"}


def bump(points, center, sigma):
    return np.exp(-np.square(points - center).sum(-1) / (2 * sigma**2))


@pytest.mark.parametrize("case", GAUSSIAN["cases"], ids=lambda case: case["d"])
def test_a_gaussian_in_closed_form_and_sampled(case):
    dim, sigma, s = case["d"], GAUSSIAN["sigma"], np.array(GAUSSIAN["s"])

    def profile(w):
        return (2 * np.pi * sigma**2) ** (dim / 2) * np.exp(-((sigma * w) ** 2) / 2)

    direction = np.array([0.6, -0.64, 0.48] if dim == 3 else [0.6, -0.8])
    geometry = radon.Geometry([89] * dim, 0.125, [direction])
    sinogram = geometry.transform(bump(geometry.points, direction / 2, sigma))
    places = np.searchsorted(geometry.offsets, s + 0.5)
    for name, parity in FILTERS.items():
        assert_allclose(radon.isotropic(profile, s, dim, parity), case[name], atol=1e-13)
        sampled = geometry.filter(sinogram, parity) if parity else sinogram
        assert_allclose(sampled[0, places], case[name], atol=1e-4 * max(case[name]) + 2e-5)


def test_the_window_and_the_basis_functions():
    kappa = GOLDEN["kappa"]
    assert_allclose(radon.window_spectrum(kappa["w"]), kappa["profile"], atol=1e-15)
    assert_allclose(radon.window(kappa["t"]), kappa["kappa_rad"], atol=1e-14)
    for name, values in kappa["nu"].items():
        nu = radon.basis_function(
            name.replace("power_", "laplacian:"), kappa["t"], kappa["t0"], "even"
        )
        assert_allclose(nu, values, atol=1e-11)


@pytest.mark.parametrize(
    ("operator", "activation"),
    [("tanh", lambda t: -np.tanh(t) / 2), ("linear", lambda t: -np.sign(t) / 2)],
)
def test_an_odd_basis_function_is_its_activation_less_a_smoothed_one(operator, activation):
    t, shifts = np.array([-7.5, 0, 1, 4]), np.arange(-400, 400, 0.02) + 0.01
    smoothed = activation(shifts - t[:, None]) @ radon.window(shifts) * 0.02
    assert_allclose(
        radon.basis_function(operator, t, 1.5), activation(1.5 - t) - smoothed, atol=1e-5
    )
    assert_allclose(
        radon.basis_function("exponential", t, 1.5), np.exp(-abs(t - 1.5)) / 2, atol=1e-12
    )


@pytest.mark.parametrize("dim", [1, 2, 3])
def test_the_projector_takes_a_slow_wave_to_its_taylor_polynomial(dim):
    step, reach = [(0.5, 400), (2.5, 330), (4, 150)][dim - 1]
    axis = step * np.arange(-(reach // step), reach // step + 1)
    points = np.stack(np.meshgrid(*[axis] * dim), -1)
    w = np.array([0.2, -0.1, 0.15][:dim])
    fade = erfc((np.linalg.norm(points, axis=-1) / reach - 0.65) * 12) / 2
    coefficients = radon.project(fade * np.cos(points @ w + 1), points, step**dim, 3)
    for index, coefficient in coefficients.items():
        expected = np.prod(w**index) * np.cos(1 + np.pi / 2 * sum(index))
        assert coefficient == pytest.approx(expected, abs=1e-3)
    assert len(coefficients) == [4, 10, 20][dim - 1]
    here, nudge = np.array([[0.3, 7, -2][:dim]]), 1e-4 * np.eye(dim)[0]
    slope = (
        radon.window(np.linalg.norm([here + nudge, here - nudge], axis=-1), dim).T @ [1, -1] / 2e-4
    )
    assert_allclose(radon.dual_basis([1, 0, 0][:dim], here), -slope, rtol=1e-6)


def test_remainders_and_duality_maps():
    for case in GOLDEN["remainders"]["cases"]:
        values = radon.remainder(case["N"], GOLDEN["remainders"]["w"])
        assert_allclose(values, np.array(case["re"]) + 1j * np.array(case["im"]), rtol=1e-13)
    maps = GOLDEN["duality_maps"]
    for case in maps["cases"]:
        assert_allclose(radon.duality_map(maps["g"], case["q"], maps["weights"]), case["J"], 1e-11)


def test_a_ridge_acts_as_its_filtered_transform_does():
    geometry, normal = radon.Geometry((81, 81), 0.1), np.array([1.2, -1.6])
    test = bump(geometry.points, [0.5, -0.3], 0.5)
    directions, masses = radon.filtered_ridge(np.tanh, normal, geometry.offsets)
    sinogram = radon.Geometry((81, 81), 0.1, directions).transform(test)
    expected = np.sum(np.tanh(geometry.points @ normal) * test) * 0.01
    assert np.sum(masses * sinogram) * 0.1 == pytest.approx(expected, rel=1e-4)


@pytest.mark.parametrize("parity", ["even", "odd"])
@pytest.mark.parametrize("shape", [(31, 18), (1, 5), (9, 12, 7)])
def test_backprojection_is_the_adjoint(shape, parity):
    rng = np.random.default_rng(0)
    directions = np.r_[
        rng.normal(size=(30, len(shape))), -np.eye(len(shape)), [np.ones(len(shape))]
    ]
    geometry = pickle.loads(pickle.dumps(radon.Geometry(shape, 0.3, directions)))
    f, g = rng.normal(size=shape), rng.normal(size=(len(directions), len(geometry.offsets)))
    left = np.sum(geometry.transform(f, parity) * g) * geometry.weight * 0.3
    right = np.sum(f * geometry.backproject(g, parity)) * 0.3 ** len(shape)
    assert left == pytest.approx(right, rel=1e-12)


@pytest.mark.parametrize("parity", ["even", "odd"])
@pytest.mark.parametrize(("dim", "sizes"), [(2, (24, 48, 96)), (3, (12, 24, 48))])
def test_inversion_converges(dim, sizes, parity):
    errors = []
    for size in sizes:
        geometry = radon.Geometry([size] * dim, 2 / size, reach=size / 8)
        f = bump(geometry.points, 0.1, 0.18) - bump(geometry.points, [0.2, -0.15, 0][:dim], 0.14)
        errors.append(np.abs(geometry.invert(geometry.transform(f), parity) - f).max())
    assert all(fine < coarse / 4 for coarse, fine in pairwise(errors)) and errors[-1] < 3e-3, errors


def test_l_r_is_the_filtered_transform_of_the_laplacian():
    geometry = radon.Geometry((100, 100), 0.1, 20)
    f, squares = bump(geometry.points, 0, 0.7), np.square(geometry.points).sum(-1) / 0.49
    expected = 2 * np.pi * geometry.filter(geometry.transform((2 - squares) / 0.49 * f))
    for operator in ("relu", lambda w: w * w):
        assert_allclose(geometry.apply(operator, f), expected, atol=2e-3 * expected.max())


def scattered(dim, count=40):
    rng = np.random.default_rng(dim)
    X = rng.normal(size=(count, dim))
    return 5 + 2 * X, 30 * (np.sin(X.sum(1)) + np.abs(X[:, 0]) + 0.1 * rng.normal(size=count))


@pytest.mark.parametrize(
    ("operator", "parity", "limit"),
    [("gaussian_ridge", "even", 3e-3), ("gaussian_ridge", "odd", 3e-3), ("bessel:5", "even", 3e-3)],
)
def test_l_r_of_a_models_samples_is_its_density(operator, parity, limit):
    options = {"operator": operator, "length": 0.8, "parity": parity}
    model = RadonRegressor(lam=1e-3, **options).fit(*scattered(2))
    geometry, (center, unit) = radon.Geometry((1201, 1201), 0.08, 12), radon.scaling(model)
    # The kernel falls only like 1/r, so the samples fade out.
    fade = erfc(np.linalg.norm(geometry.points, axis=-1) / 4 - 8) / 2
    samples = model.predict(center + unit * geometry.points.reshape(-1, 2)).reshape(fade.shape)
    inner = np.abs(geometry.offsets) < 5
    applied = geometry.apply(array=samples * fade, **options)[:, inner]
    own = radon.density(model, geometry.directions, geometry.offsets[inner]).values
    assert_allclose(applied, own, atol=limit * np.abs(own).max())


@pytest.mark.parametrize("dim", [1, 2, 3])
@pytest.mark.parametrize(
    "operator", ["linear", "thin_plate", "relu", "quintic", "tanh", "gaussian_ridge", "tension"]
)
@pytest.mark.parametrize("p", [2, 1.5, 1])
def test_the_norm_is_the_reported_one(p, operator, dim):
    if (p, operator) == (1, "linear"):
        return
    model = RadonRegressor(p, operator=operator, length=0.7, lam=3 ** (4 - 2 * p), tol=0.1)
    model.fit(*scattered(dim))
    norm = np.abs(radon.spikes(model).masses).sum() if p == 1 else radon.density(model).norm
    assert norm == pytest.approx(model.report_["seminorm"], rel=3e-3 if p == 2 else 1e-6)


@pytest.mark.parametrize(("p", "count"), [(2, 40), (2, 5000), (1.5, 40), (1, 40)])
@pytest.mark.parametrize(
    ("operator", "rho"), [("relu", lambda t: -abs(t) / 2), ("tanh", lambda t: -np.tanh(t) / 2)]
)
def test_ridges_weighted_by_the_density_give_the_model(p, count, operator, rho):
    X, y = scattered(2, count)
    model = RadonRegressor(p, operator=operator, length=1.0, lam=3.0).fit(X, y)
    center, unit = radon.scaling(model)
    if p == 1:
        own = radon.spikes(model)
        offsets, masses = own.offsets[:, None], own.masses[:, None]
    else:
        own = radon.density(model)
        offsets, masses = own.offsets, own.values * own.weights[:, None] * own.widths
    sums = [
        np.sum(masses * rho((own.directions @ u)[:, None] - offsets))
        for u in (X[:30] - center) / unit
    ]
    trend = np.c_[np.ones(30), X[:30]][:, : 3 if operator == "relu" else 1]
    rest = model.predict(X[:30]) - sums
    assert np.abs(rest - trend @ np.linalg.lstsq(trend, rest)[0]).max() < 3e-3 * y.std()


@pytest.mark.filterwarnings("ignore:.*reconstruction circle")
@pytest.mark.parametrize("circle", [True, False])
@pytest.mark.parametrize("shape", [(40, 40), (33, 33), (30, 41), (37, 20)])
def test_radon_and_iradon_give_scikit_images_numbers(shape, circle):
    rng = np.random.default_rng(0)
    image, theta = rng.random(shape), rng.uniform(-200, 400, 23)
    sinogram = skimage.transform.radon(image, theta, circle)
    assert_allclose(radon.radon(image, theta, circle), sinogram, atol=1e-8)
    for name in ["ramp", "shepp-logan", "cosine", "hamming", "hann", None]:
        for interpolation in ["linear", "nearest", "cubic"] if circle else ["linear"]:
            given = (sinogram, theta, None, name, interpolation, circle)
            limit = 2e-3 if interpolation == "cubic" else 1e-8
            assert_allclose(radon.iradon(*given), skimage.transform.iradon(*given), atol=limit)
    given = (sinogram, theta, 70)
    assert_allclose(radon.iradon(*given), skimage.transform.iradon(*given), atol=1e-8)
    for kind in (np.uint8, np.int16, np.float32, bool):
        ours, theirs = (
            own((100 * image).astype(kind)) for own in (radon.radon, skimage.transform.radon)
        )
        assert_array_equal((ours.dtype.name, *ours.shape), (theirs.dtype.name, *theirs.shape))
        assert_allclose(ours, theirs, atol=1e-4 * theirs.max())


@pytest.mark.parametrize(
    ("call", "cause"),
    [
        (lambda: radon.radon(np.ones(3)), "2-D"),
        (lambda: radon.radon(np.full((3, 3), np.nan)), "finite"),
        (lambda: radon.iradon(np.ones((4, 3)), [0, 1]), "2 angles"),
        (lambda: radon.iradon(np.ones((4, 3)), filter_name="box"), "hann"),
        (lambda: radon.iradon(np.ones((4, 3)), output_size=10**7), "memory"),
        (lambda: radon.Geometry((10**4,) * 3), "memory"),
        (lambda: radon.Geometry((4, 4), directions=[[0, 0]]), "direction"),
        (lambda: radon.Geometry((4, 4)).transform(np.ones((4, 5))), "takes"),
        (lambda: radon.duality_map([1, 2], 1), "above 1"),
        (lambda: radon.density(RadonRegressor(1).fit(*scattered(2))), "spikes"),
        (
            lambda: radon.density(RadonRegressor(operator="gaussian").fit(*scattered(2))),
            "classical",
        ),
    ],
)
def test_bad_input_is_named(call, cause):
    with pytest.raises((ValueError, MemoryError), match=cause):
        call()
