"""An elevation model, its Radon transform, and its even and odd filtered transforms.

Data: the Jacksboro fault, by the U.S. Geological Survey, from matplotlib's sample data.
"""

import numpy as np
from matplotlib import cbook, pyplot

from radonfit import radon

heights = cbook.get_sample_data("jacksboro_fault_dem.npz")["elevation"][:320, :320]
geometry = radon.Geometry(heights.shape)
taper = radon.window_spectrum(np.linalg.norm(geometry.points, axis=-1) / 160)
relief = taper * (heights - heights.mean())
sinogram = geometry.transform(relief)
print("round trip, m:", np.std(geometry.invert(sinogram) - relief))

figure, axes = pyplot.subplots(1, 4, figsize=(14, 3.3), layout="constrained")
pictures = {
    "f: relief, m": relief,
    "R f": sinogram.T,
    "K R f, even": geometry.filter(sinogram).T,
    "K R f, odd": geometry.filter(sinogram, "odd").T,
}
for ax, (title, values) in zip(axes, pictures.items(), strict=True):
    most, is_map = np.abs(values).max(), values is relief
    extent = (0, 320, 320, 0) if is_map else (0, 180, geometry.offsets[-1], geometry.offsets[0])
    image = ax.imshow(values, "RdBu_r", vmin=-most, vmax=most, extent=extent, aspect="auto")
    labels = ("column", "row") if is_map else ("angle, degrees", "offset, cells")
    ax.set(title=title, xlabel=labels[0], ylabel=labels[1])
    figure.colorbar(image)
figure.savefig("tomography.png", dpi=80)
