"""The installed command, signals, threads and forks."""

import io
import multiprocessing
import signal
import subprocess
import sys
import sysconfig
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal

from radonfit import RadonRegressor, load

COMMAND = Path(sysconfig.get_path("scripts")) / "radonfit"
X = np.random.default_rng(0).random((700, 3))
unix = pytest.mark.skipif(sys.platform == "win32", reason="needs signals and fork")


def predictions(_=None):
    return RadonRegressor().fit(X, np.sin(X.sum(1))).predict(X)


def test_the_command_and_python_fit_one_model_and_share_its_file(tmp_path, request):
    data, saved = request.config.rootpath / "data/concrete.csv", tmp_path / "model.radon"
    table = pd.read_csv(data, dtype=str).map(float)
    inputs = table.drop(columns="strength")
    model = RadonRegressor().fit(inputs, table["strength"])

    subprocess.run([COMMAND, "fit", data, "--target", "strength", "-o", saved], check=True)
    assert_array_equal(load(saved).predict(inputs), model.predict(inputs))
    model.save(saved)
    written = subprocess.check_output([COMMAND, "predict", saved, "-"], input=data.read_bytes())
    rows = pd.read_csv(io.BytesIO(written), dtype=str).map(float)
    assert_array_equal(rows["prediction"], model.predict(inputs))


@pytest.mark.parametrize(
    ("name", "unloaded"),
    [
        ("RadonRegressor", "matplotlib dask"),
        ("RBFInterpolator", "sklearn scipy"),
        ("radon", "sklearn"),
    ],
)
def test_only_what_is_used_is_loaded(name, unloaded):
    code = f"import sys, radonfit; radonfit.{name}; print(*sys.modules)"
    assert not set(unloaded.split()) & set(
        subprocess.check_output([sys.executable, "-c", code], text=True).split()
    )


@pytest.mark.skipif(sys.platform != "linux", reason="reads the process's threads")
def test_a_joblib_worker_takes_only_its_share_of_threads():
    code = """
import os, joblib, numpy as np, radonfit
def new_threads():
    model, X = radonfit.RadonRegressor(), np.random.default_rng(0).random((700, 3))
    before = len(os.listdir("/proc/self/task"))
    model.fit(X, X[:, 0] ** 2).predict(X)
    return len(os.listdir("/proc/self/task")) - before
with joblib.parallel_config("loky", inner_max_num_threads=1):
    print(max(joblib.Parallel(2)(joblib.delayed(new_threads)() for _ in range(4))))
"""
    assert subprocess.check_output([sys.executable, "-c", code], timeout=120) == b"1\n"


def test_the_command_does_not_load_numpy():
    code = "import sys, radonfit.__main__; sys.exit('numpy' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0


@unix
@pytest.mark.parametrize("p", [2, 1])
def test_ctrl_c_stops_a_fit_while_other_threads_run(p):
    # The signal comes from a Python thread, so it is sent only if the fit has let go of the GIL.
    code = f"""
import os, signal, threading, numpy as np
from radonfit import RadonRegressor
signal.signal(signal.SIGINT, signal.default_int_handler)
X = np.random.default_rng(0).random((20_000, 6))
model = RadonRegressor(p={p}, lam=1e-3, operator="cubic")
threading.Timer(0.3, os.kill, [os.getpid(), signal.SIGINT]).start()
try:
    model.fit(X, np.sin(9 * X.sum(1)))
except KeyboardInterrupt:
    print("interrupted", hasattr(model, "lam_"))
"""
    assert subprocess.check_output([sys.executable, "-c", code]) == b"interrupted False\n"


@unix
def test_an_interrupted_command_leaves_the_old_model(tmp_path):
    table, saved = tmp_path / "large.csv", tmp_path / "model.radon"
    np.savetxt(table, np.random.default_rng(0).random((20_000, 4)), delimiter=",")
    saved.write_bytes(b"old")
    arguments = [COMMAND, "fit", table, "-o", saved, "--verbose"]
    with subprocess.Popen(arguments, stderr=subprocess.PIPE) as process:
        assert process.stderr.readline().startswith(b"progress")
        process.send_signal(signal.SIGINT)
    assert process.returncode == -signal.SIGINT
    assert saved.read_bytes() == b"old"
    assert sorted(tmp_path.iterdir()) == [table, saved]


def test_fits_in_several_threads_agree():
    with ThreadPoolExecutor(3) as pool:
        for result in pool.map(predictions, range(3)):
            assert_array_equal(result, predictions())


@unix
@pytest.mark.filterwarnings("ignore:This process .* is multi-threaded")
def test_a_forked_worker_fits_after_its_parent_has():
    expected = predictions()
    with multiprocessing.get_context("fork").Pool(1) as pool:
        assert_array_equal(pool.apply_async(predictions).get(timeout=120), expected)


def test_verbose_prints_the_stages(capsys):
    inputs = np.random.default_rng(0).random((4000, 3))
    RadonRegressor(verbose=True).fit(inputs, inputs[:, 0] ** 2)
    assert "radonfit: solving" in capsys.readouterr().err
