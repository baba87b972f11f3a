"""Periodic columns, and places on the sphere."""

import io

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy.interpolate import RBFInterpolator
from sklearn.base import clone

from radonfit import RadonRegressor, load


def directions(lon, lat):
    lon, lat = np.radians([lon, lat])
    return np.c_[np.cos(lat) * np.cos(lon), np.cos(lat) * np.sin(lon), np.sin(lat)]


def globe(n, seed=0):
    rng = np.random.default_rng(seed)
    lon, lat = rng.uniform(-180, 180, n), np.degrees(np.arcsin(rng.uniform(-1, 1, n)))
    frame = pd.DataFrame({"lat": lat, "hour": rng.uniform(0, 24, n), "lon": lon})
    u = directions(lon, lat)
    return frame, np.sin(2 * u[:, 0]) + u[:, 1] * u[:, 2] + np.cos(frame["hour"] * np.pi / 12)


ANGLES = {"sphere": ("lon", "lat"), "periodic": {"hour": 24}}


def test_the_sphere_is_a_spline_in_its_chords():
    (frame, y), (new, _) = globe(200), globe(50, 1)
    model = RadonRegressor(operator="cubic", lam=0, sphere=(1, 0)).fit(frame[["lat", "lon"]], y)
    oracle = RBFInterpolator(directions(frame["lon"], frame["lat"]), y, kernel="cubic")
    expected = oracle(directions(new["lon"], new["lat"]))
    assert_allclose(model.predict(new[["lat", "lon"]]), expected, atol=1e-8)


@pytest.mark.parametrize("p", [2, 1.5, 1])
def test_there_is_no_seam_and_the_pole_is_one_place(p):
    (frame, y), (new, truth) = globe(400), globe(100, 1)
    model = RadonRegressor(p, tol=None if p == 2 else 0.05, **ANGLES).fit(frame, y)
    assert np.std(model.predict(new) - truth) < 0.1
    assert_allclose(model.predict(new + [0, -48, 360]), model.predict(new), atol=1e-7)
    assert np.ptp(model.predict(new.assign(lat=90, hour=3))) < 1e-7
    assert not model.outside(frame + [0, 24, 360]).any()


def test_no_meridian_or_hour_is_special():
    (frame, y), (new, _) = globe(300), globe(50, 1)
    first, turned = (RadonRegressor(**ANGLES).fit(frame + own, y) for own in (0, [0, 7, 100]))
    assert_allclose(turned.predict(new + [0, 7, 100]), first.predict(new), atol=5e-3)


def test_equal_angles_are_one_point():
    frame, y = globe(50)
    frame.loc[:1, ["lat", "hour"]], y[1] = [[90, 0], [90, 24]], y[0]
    model = RadonRegressor(lam=0, **ANGLES).fit(pd.concat([frame, frame + [0, 24, -360]]), [*y] * 2)
    assert model.report_["points"] == 49 and model.converged_


@pytest.mark.parametrize("options", [{"scale": "warped"}, {"loss": "poisson", "lam": 1e-3}])
def test_derivatives_are_by_the_angles(options):
    (frame, y), (new, _) = globe(200), globe(20, 1)
    frame, new = (own.assign(size=np.exp(np.sin(7 * own["lon"]))) for own in (frame, new))
    model = RadonRegressor(operator="quintic", **options, **ANGLES).fit(
        frame, 4 + y + frame["size"]
    )
    for function, derivative in [(model.predict, model.gradient), (model.gradient, model.hessian)]:
        slopes = [(function(new + step) - function(new - step)) / 2e-3 for step in 1e-3 * np.eye(4)]
        assert_allclose(derivative(new), np.stack(slopes, -1), atol=2e-6, rtol=2e-3)


def test_the_command_grids_a_globe_and_the_options_survive_the_file(command, tmp_path):
    frame, _ = globe(300)
    y = directions(frame["lon"], frame["lat"])[:, 0]
    frame.assign(y=y)[["hour", "lon", "lat", "y"]].to_csv(tmp_path / "t", header=False, index=False)
    command("fit", "t", "--ignore", 1, "--sphere", "2,3", "-o", "m")
    text = command("grid", "m", "--range", "-180:180,-90:90", "--step", 10, "--mask", 8).stdout
    lon, lat, values = pd.read_csv(io.BytesIO(text)).to_numpy().T
    chords = np.linalg.norm(
        directions(lon, lat)[:, None] - directions(frame.lon, frame.lat), axis=2
    )
    near = np.degrees(chords.min(1)) <= 8
    assert (np.isfinite(values) == near).all() and not near.all()
    assert_allclose(values[near], directions(lon, lat)[near, 0], atol=1e-6)
    places, loaded = frame[["lon", "lat"]].to_numpy(), load(tmp_path / "m")
    assert_allclose(clone(loaded).fit(places, y).predict(places), loaded.predict(places), atol=1e-9)


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"sphere": ("lat", "lon")}, "longitude first"),
        ({"sphere": ("lon", "lon")}, "longitude first"),
        ({"sphere": ("lon", "lat"), "periodic": {"lon": 360}}, "named once"),
        ({"periodic": {"our": 24}}, "nearest names"),
        ({"periodic": {"hour": 0}}, "period above 0"),
        ({"periodic": {7: 24}}, "position"),
    ],
)
def test_bad_angles_are_named(options, cause):
    with pytest.raises(ValueError, match=cause):
        RadonRegressor(**options).fit(*globe(30))
