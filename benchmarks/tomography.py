"""radon and iradon against scikit-image's."""

from __future__ import annotations

from functools import partial

import numpy as np
from skimage import data, transform

from radonfit import radon

from .measure import heading, race, row


def run() -> None:
    heading(
        "Radon transform",
        *["pixels, and as many angles", "radon, s", "times faster", "iradon, s", "times faster"],
        "round-trip error, ours / scikit-image's",
    )
    for size in (256, 512, 1024):
        compare(size)


def compare(size: int) -> None:
    image = transform.resize(data.shepp_logan_phantom(), (size, size))
    theta, repeats = np.linspace(0, 180, size, endpoint=False), 3 if size < 1000 else 1
    (ours, sinogram), (theirs, peer) = race(
        *(partial(own.radon, image, theta) for own in (radon, transform)), repeats=repeats
    )
    (ours_back, again), (theirs_back, peer_again) = race(
        partial(radon.iradon, sinogram), partial(transform.iradon, peer), repeats=repeats
    )
    row(
        f"{size}²",
        *[f"{ours:.4f}", f"{theirs / ours:.0f}"],
        *[f"{ours_back:.4f}", f"{theirs_back / ours_back:.0f}"],
        " / ".join(f"{np.sqrt(np.mean((own - image) ** 2)):.5f}" for own in (again, peer_again)),
    )
