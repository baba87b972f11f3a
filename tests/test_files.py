"""The example table, saved as people save it, gives the model of the clean file."""

import io
import json
import sys
from pathlib import Path

import numpy as np
import openpyxl
import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from radonfit import RadonRegressor, load

NUMBERS = pd.read_csv(Path(__file__).parent.parent / "data/concrete.csv")
ROWS = np.arange(len(NUMBERS))
TABLE = NUMBERS.assign(
    poured=pd.Timestamp("2026-01-01") + pd.to_timedelta(ROWS % 300, "D"),
    site=np.resize(["Besançon", "Köln", "Málaga, sur"], len(ROWS)),
    slump=np.where(ROWS % 50 == 7, np.nan, ROWS % 13 + 0.25),
    washed=ROWS % 5 == 0,
)
FIT = ["--target", "strength", "--missing", "impute", "--lam", 1, "--operator", "linear"]
linux = pytest.mark.skipif(sys.platform != "linux", reason="needs resource limits")


def text(table=TABLE, encoding="utf-8", **options):
    return table.to_csv(**{"index": False, **options}).encode(encoding)


def binary(write):
    buffer = io.BytesIO()
    write(buffer)
    return buffer.getvalue()


def decorated_workbook(buffer):
    with pd.ExcelWriter(buffer) as writer:
        pd.DataFrame().to_excel(writer, sheet_name="cover")
        TABLE.to_excel(writer, sheet_name="mixes", index=False, startrow=3, startcol=2)
        writer.sheets["mixes"]["A1"] = "Concrete mixes"
        NUMBERS[:9].to_excel(writer, sheet_name="other")


def typed_parquet(buffer):
    table = pa.Table.from_pandas(TABLE, preserve_index=False)
    types = {"poured": pa.date32(), "slump": pa.decimal128(6, 2), "age": pa.uint16()}
    columns = {name: table[name].cast(types.get(name, table[name].type)) for name in TABLE}
    pq.write_table(pa.table(columns | {"tags": [[1, 2]] * len(ROWS)}), buffer, row_group_size=99)


WAYS = {
    "semicolons": lambda: text(sep=";"),
    "tabs": lambda: text(sep="\t"),
    "decimal commas": lambda: text(sep=";", decimal=","),
    "quoted decimal commas": lambda: text(decimal=","),
    "BOM": lambda: text(encoding="utf-8-sig"),
    "UTF-16": lambda: text(encoding="utf-16", sep="\t", lineterminator="\r\n"),
    "Windows-1252": lambda: text(encoding="cp1252"),
    "CRLF": lambda: text(lineterminator="\r\n"),
    "CR": lambda: text(lineterminator="\r"),
    "no last break": lambda: text().rstrip(),
    "all quoted": lambda: text(quoting=1),
    "title": lambda: b"Concrete mixes\nMeasured in 2026, by Yeh\n\n" + text(),
    "sep line": lambda: b"sep=;\n" + text(sep=";", decimal=","),
    "empty rows": lambda: text(lineterminator="\n\n") + b"," * 12 + b"\n",
    "spaces": lambda: text(sep=";").replace(b";", b" ; "),
    "spaces before quotes": lambda: (
        text(sep="|").replace(b"M\xc3\xa1laga, sur", b'"M\xc3\xa1laga, sur"').replace(b"|", b", ")
    ),
    "letter case": lambda: text(TABLE.rename(columns={"strength": "Strength"})),
    "NA": lambda: text(na_rep="NA"),
    "n/a": lambda: text(na_rep="n/a"),
    "index": lambda: text(index=True),
    "index twice": lambda: text(pd.read_csv(io.BytesIO(text(index=True))), index=True),
    "identifier": lambda: text(TABLE.assign(id=[f"mix-{row}" for row in ROWS])),
    "day first": lambda: text(date_format="%d/%m/%Y"),
    "month first": lambda: text(date_format="%m/%d/%Y"),
    "xlsx": lambda: binary(lambda buffer: TABLE.to_excel(buffer)),
    "decorated xlsx": lambda: binary(decorated_workbook),
    "Parquet": lambda: binary(lambda buffer: TABLE[::-1].set_index(ROWS**2).to_parquet(buffer)),
    "typed Parquet": lambda: binary(typed_parquet),
    "Polars Parquet": lambda: binary(pl.from_pandas(TABLE).write_parquet),
    "nanoseconds": lambda: binary(TABLE.astype({"poured": "M8[ns]"}).to_parquet),
}


def predictions(command, model, table):
    return json.loads(command("predict", model, "-", "--json", input=table).stdout)["prediction"]


@pytest.mark.parametrize("way", WAYS)
def test_each_way_of_saving_gives_the_clean_model(way, command, tmp_path):
    (tmp_path / "saved").write_bytes(saved := WAYS[way]())
    command("fit", "-", *FIT, "-o", "clean.radon", input=text())
    command("fit", "saved", *FIT, "-o", "saved.radon")
    expected = predictions(command, "clean.radon", text())
    assert predictions(command, "saved.radon", text()) == expected
    assert_allclose(
        sorted(predictions(command, "clean.radon", saved)), sorted(expected), rtol=1e-12
    )


@pytest.mark.parametrize(
    "save",
    [
        lambda buffer: np.savetxt(buffer, NUMBERS, fmt="%12.5f"),
        lambda buffer: np.save(buffer, np.ascontiguousarray(NUMBERS)),
        lambda buffer: np.save(buffer, np.asfortranarray(NUMBERS, dtype=">f8")),
    ],
)
def test_tables_with_no_header(save, command, tmp_path):
    command("fit", "-", "-o", "model", input=binary(save))
    X, y = NUMBERS.to_numpy()[:, :-1], NUMBERS["strength"]
    assert_allclose(load(tmp_path / "model").predict(X), RadonRegressor().fit(X, y).predict(X))


@pytest.mark.parametrize("ending", ["parquet", "npy"])
def test_threads_read_every_cell_of_a_long_binary_file(ending, command, tmp_path):
    X = np.random.default_rng(0).normal(size=(150_000, 4))
    model = RadonRegressor(operator="cubic", lam=1).fit(X[:50], X[:50] @ [1, 2, 3, 4])
    model.save(tmp_path / "model")
    np.save(tmp_path / "long.npy", X)
    table = pd.DataFrame(X).add_prefix("x")
    table.to_parquet(tmp_path / "long.parquet", data_page_size=4096, use_dictionary=False)
    printed = command("predict", "model", f"long.{ending}", "--json").stdout
    assert_allclose(json.loads(printed)["prediction"], X @ [1, 2, 3, 4], atol=1e-10)


@pytest.mark.parametrize("dtype", ["<f4", ">f4", "i1", ">i2", "<i4", "i8", "u1", ">u4", "?"])
def test_arrays_of_every_type(dtype, command, tmp_path):
    RadonRegressor(operator="cubic", lam=1).fit(np.eye(3)[:, :2], [1, 2, 0]).save(tmp_path / "m")
    X = np.array([[0, 1], [-3, 100], [7, 0]]).astype(dtype)
    printed = command("predict", "m", "-", "--json", input=binary(lambda to: np.save(to, X))).stdout
    assert_allclose(json.loads(printed)["prediction"], X.astype(float) @ [1, 2], atol=1e-9)


def test_a_model_from_a_data_frame_reads_its_files(command, tmp_path):
    inputs = TABLE.drop(columns="strength")
    model = RadonRegressor(missing="impute", lam=1).fit(inputs, TABLE["strength"])
    model.save(tmp_path / "model")
    for way in ("tabs", "xlsx", "typed Parquet"):
        assert_allclose(predictions(command, "model", WAYS[way]()), model.predict(inputs))


def mistyped_workbook(buffer):
    book = openpyxl.load_workbook(io.BytesIO(binary(decorated_workbook)))
    book["mixes"]["C9"] = "#DIV/0!"
    book.save(buffer)


@pytest.mark.parametrize(
    ("saved", "options", "cause"),
    [
        (lambda: b"x;strength\n1,234;1\n2,500;2\n", [], "--decimal"),
        (lambda: text(TABLE[:9], date_format="%d/%m/%Y"), [], "--dates"),
        (lambda: text().replace(b"540.0", b"54O.0", 1), [], 'line 2 has "54O.0"'),
        (lambda: binary(mistyped_workbook), [], 'line 9 has "#DIV/0!"'),
        (text, ["--ignore", "cemnt"], 'nearest names are ["cement"'),
        (lambda: b'strength,x\n1,a\n2,"b\n3,c\n', [], "line 3 does not end"),
        (WAYS["decorated xlsx"], ["--sheet", "mix"], "mixes"),
        (lambda: WAYS["xlsx"]()[:3000], [], "xlsx"),
        (lambda: WAYS["Parquet"]()[:3000], [], "Parquet"),
        (lambda: binary(lambda buffer: np.save(buffer, np.ones((2, 2, 2)))), [], "[2, 2, 2]"),
        (lambda: binary(lambda buffer: np.save(buffer, np.ones((9, 2)) * 1j)), [], "dtype"),
        (lambda: b"x," * 200_000, [], "limit of 100000"),
    ],
)
def test_what_is_ambiguous_or_damaged_is_named(saved, options, cause, command):
    assert cause in command("fit", "-", *FIT, *options, input=saved(), status=1).stderr


def test_rows_of_a_long_file_keep_their_text_and_their_lines(command):
    rng = np.random.default_rng(0)
    notes = rng.choice(["plain", 'a "5" pipe', "two\nlines, " * 9, "1,2\n3,4\n" * 20, "é"], 120_000)
    table = pd.DataFrame({"x": rng.random(len(notes)), "note": [own.strip() for own in notes]})
    command(
        "fit", "-", "--target=y", "--operator=cubic", "-o", "model", input=b"x,y\n0,0\n1,2\n0.5,1\n"
    )
    saved = text(table, "cp1252", lineterminator="\r\n")
    written = pd.read_csv(io.BytesIO(command("predict", "model", "-", input=saved).stdout))
    assert_array_equal(written["note"], table["note"])
    assert_allclose(written["prediction"], 2 * table["x"], atol=1e-9)
    line = saved.count(b"\n") + 1
    assert (
        f"line {line} " in command("predict", "model", "-", input=saved + b"x,y", status=1).stderr
    )


def limited(kind, size):
    import resource
    import signal

    def apply():
        resource.setrlimit(getattr(resource, kind), (size, size))
        signal.signal(signal.SIGXFSZ, signal.SIG_IGN)

    return {"preexec_fn": apply}


@linux
def test_a_full_disk_leaves_the_earlier_model(command, tmp_path):
    (tmp_path / "model").write_bytes(b"earlier")
    full = limited("RLIMIT_FSIZE", 4096)
    failed = command("fit", "-", *FIT, "-o", "model", input=text(), status=1, **full)
    assert "cannot write model" in failed.stderr
    assert [path.read_bytes() for path in tmp_path.iterdir()] == [b"earlier"]


@linux
def test_a_kill_in_the_middle_of_saving_leaves_the_earlier_model(tmp_path):
    import signal
    import subprocess

    (tmp_path / "model").write_bytes(b"earlier")
    # The system kills the process at the write that passes this size.
    code = """
import numpy as np, radonfit, resource, signal
model = radonfit.RadonRegressor().fit(np.random.rand(500, 2), np.random.rand(500))
signal.signal(signal.SIGXFSZ, signal.SIG_DFL)
resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
resource.setrlimit(resource.RLIMIT_FSIZE, (4096, 4096))
model.save("model")
"""
    assert subprocess.run([sys.executable, "-c", code], cwd=tmp_path).returncode == -signal.SIGXFSZ
    assert (tmp_path / "model").read_bytes() == b"earlier"


@linux
@pytest.mark.parametrize(
    ("key", "claim"),
    [
        (b"\xa7centers", b"\xdd\xff\xff\xff\xff"),
        (b"\xa7columns", b"\xdd\xff\xff\xff\xff"),
        (b"\xa4name", b"\xdb\xff\xff\xff\xff"),
        (b"\xa3len", b"\xcf" + b"\x7f" * 8),
        (b"\xa3dim", b"\xcf" + b"\x7f" * 8),
        (b"\xa5order", b"\xcf" + b"\x7f" * 8),
    ],
)
def test_a_model_that_claims_absurd_sizes_is_refused_under_a_cap(key, claim, command, tmp_path):
    import zlib

    command("fit", "-", *FIT, "-o", "model", input=text(TABLE[:12]))
    whole = (tmp_path / "model").read_bytes()
    start = whole.index(key) + len(key)
    body = whole[16:start] + claim + whole[start + 1 :]
    (tmp_path / "model").write_bytes(whole[:12] + zlib.crc32(body).to_bytes(4, "little") + body)
    refused = command("inspect", "model", status=1, **limited("RLIMIT_AS", 200 << 20))
    assert "damaged" in refused.stderr
