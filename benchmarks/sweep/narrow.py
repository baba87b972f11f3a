"""An environment in which every contender sees a processor with AVX2 but no AVX-512.

NumPy and OpenBLAS have switches for that. Rust's standard library has none: it asks the
instruction ``xgetbv`` which registers the system has enabled. So the Rust programs and modules
are copied, with that question replaced by the answer of a processor that has only AVX2.
"""

from __future__ import annotations

import os
import shutil
from pathlib import Path

import ferreus_rbf

import radonfit

from .case import PROGRAMS

# xor ecx, ecx; xgetbv
QUESTION = bytes.fromhex("31c9 0f01d0")
# xor edx, edx; push 7; pop rax
ANSWER = bytes.fromhex("31d2 6a07 58")


def has_avx512() -> bool:
    processor = Path("/proc/cpuinfo")
    return processor.exists() and "avx512f" in processor.read_text()


def environment(folder: Path) -> dict[str, str]:
    """Makes the copies in ``folder``."""
    programs = [folder / "programs" / name for name in ("radonfit", "examples/time_step")]
    programs[1].parent.mkdir(parents=True)
    for copy in programs:
        shutil.copy(PROGRAMS / copy.relative_to(folder / "programs"), copy)
    for package in (radonfit, ferreus_rbf):
        shutil.copytree(package.__path__[0], folder / "packages" / package.__name__)
    for binary in [*programs, *folder.glob("packages/**/*.so")]:
        code = binary.read_bytes()
        if QUESTION not in code:
            raise RuntimeError(f"{binary.name} detects the processor in another way")
        binary.write_bytes(code.replace(QUESTION, ANSWER))
    return os.environ | {
        "SWEEP_PROGRAMS": str(folder / "programs"),
        "PYTHONPATH": str(folder / "packages"),
        "OPENBLAS_CORETYPE": "Haswell",
        "NPY_DISABLE_CPU_FEATURES": "X86_V4 AVX512_ICL AVX512_SPR",
    }
