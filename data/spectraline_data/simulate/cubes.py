"""Simulated push-broom cubes of sausage slices, whose viable count is known at every pixel.

The spectra are invented: pigment, water and fat bands, with a pigment that browns as the count
rises. The camera has uneven light, shot and read noise, dead cells and a blind column.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from spectraline_data.formats.csv_writer import save_csv
from spectraline_data.imaging.envi_writer import write_envi
from spectraline_schemas.spectra import Floats

FULL_SCALE = 4095
READ_NOISE = 4.0


class Slice(NamedTuple):
    """A disc whose count, in log10 CFU/g, rises by `slope` from its centre to its right edge."""

    line: float
    column: float
    radius: float
    tvc: float
    slope: float = 0.0
    fat: float = 0.3
    foreign: bool = False
    """Whether a chip of blue plastic lies on it."""


@dataclass(frozen=True)
class Scene:
    n_lines: int
    slices: Sequence[Slice] = ()
    light_belt: bool = False

    def field(self, n_samples: int) -> Floats:
        """The true count at each pixel; NaN on the belt."""
        field = np.full((self.n_lines, n_samples), np.nan)
        for piece in self.slices:
            down, across = _offsets(piece, np.arange(self.n_lines), n_samples)
            field = np.where(np.hypot(down, across) <= 1, piece.tvc + piece.slope * across, field)
        return field


def sausage_reflectance(wavelengths_nm: Floats, tvc: Any, fat: Any = 0.3) -> Floats:
    """The mean reflectance of sausage; the last axis of the result is the bands."""

    def band(centre_nm: float, width_nm: float) -> Floats:
        shape: Floats = np.exp(-0.5 * ((wavelengths_nm - centre_nm) / width_nm) ** 2)
        return shape

    spoiled, fat = (np.asarray(tvc)[..., None] - 2) / 6, np.asarray(fat)[..., None]
    absorbance = (
        0.2
        + 0.5 * band(420, 50)
        + (1 - 0.6 * spoiled) * (0.35 * band(545, 22) + 0.3 * band(578, 16))
        + spoiled * (0.2 * band(632, 22) + 0.12 * band(500, 25))
        + (1 - fat) * (0.25 * band(975, 35) + 0.04 * band(760, 20))
        + fat * 0.2 * band(930, 14)
    )
    reflectance: Floats = 10**-absorbance
    return reflectance


class Camera:
    """A 12-bit camera from 400 to 1,000 nm. The seed fixes its flaws and its noise."""

    def __init__(self, n_samples: int = 160, n_bands: int = 128, seed: int = 0) -> None:
        self._random = random = np.random.default_rng(seed)
        self.wavelengths_nm = np.linspace(400, 1000, n_bands).round(2)
        lamp = 0.15 + 0.85 * np.exp(-0.5 * ((self.wavelengths_nm - 700) / 170) ** 2)
        vignette = 1 - 0.3 * np.linspace(-1, 1, n_samples)[:, None] ** 2
        self._span = 3000 * vignette * lamp * random.normal(1, 0.02, (n_samples, n_bands))
        self._span[random.random(self._span.shape) < 0.001] = 0
        self._span[n_samples // 5] = 0
        self._dark = random.normal(100, 5, self._span.shape)

    def expose(self, reflectance: Floats) -> NDArray[np.uint16]:
        """The counts for reflectance of shape (lines, samples, bands)."""
        signal = (reflectance * self._span).astype(np.float32)
        noise = self._random.standard_normal(signal.shape, np.float32)
        counts = signal + self._dark + noise * np.sqrt(READ_NOISE**2 + 0.25 * signal)
        exposed: NDArray[np.uint16] = counts.round().clip(0, FULL_SCALE).astype(np.uint16)
        return exposed

    def reference(self, reflectance: float, n_lines: int = 50) -> NDArray[np.uint16]:
        return self.expose(np.full((n_lines, 1, 1), reflectance))

    def scan(self, scene: Scene) -> Iterator[NDArray[np.uint16]]:
        """The scene's frames, a few at a time."""
        for top in range(0, scene.n_lines, 16):
            yield self.expose(self.reflectance(scene, np.arange(top, min(top + 16, scene.n_lines))))

    def reflectance(self, scene: Scene, lines: NDArray[np.intp]) -> Floats:
        """Domed slices, each with a shadow to one side and a spot of glare."""
        nm = self.wavelengths_nm
        belt = 0.8 - 0.1 * (nm - 400) / 600 if scene.light_belt else 0.05 + 0.02 * (nm - 400) / 600
        values = np.tile(belt, (len(lines), len(self._span), 1))
        near = [p for p in scene.slices if abs(lines - p.line).min() <= 1.2 * p.radius]
        for piece in near:
            down, across = _offsets(piece, lines, len(self._span))
            values[np.hypot(down - 0.1, across - 0.15) <= 1] = 0.5 * belt
        for piece in near:
            down, across = _offsets(piece, lines, len(self._span))
            inside = np.hypot(down, across) <= 1
            down, across = down[inside], across[inside]
            food = sausage_reflectance(nm, piece.tvc + piece.slope * across, piece.fat)
            if piece.foreign:
                plastic = 0.25 + 0.4 * np.exp(-0.5 * ((nm - 460) / 50) ** 2) + 0.3 * (nm > 780)
                food[np.maximum(abs(down - 0.4), abs(across)) < 0.15] = plastic
            food *= 1 - 0.3 * (down**2 + across**2)[:, None]
            food[np.hypot(down + 0.4, across) < 0.1] += 1.2
            values[inside] = food
        return values

    def write(self, path: Path, scene: Scene, interleave: str = "bil") -> Path:
        """Save a scan as the ENVI cube with that header."""
        return self._write(path, self.scan(scene), scene.n_lines, interleave)

    def write_references(self, folder: Path, interleave: str = "bil") -> tuple[Path, Path]:
        """Save a dark and a white reference, under names by which they are found."""
        dark, white = self.reference(0), self.reference(1)
        return (
            self._write(folder / "darkReference.hdr", iter([dark]), len(dark), interleave),
            self._write(folder / "whiteReference.hdr", iter([white]), len(white), interleave),
        )

    def _write(
        self, path: Path, blocks: Iterator[NDArray[np.uint16]], n_lines: int, interleave: str
    ) -> Path:
        fields = {
            "description": ["Simulated by Spectraline"],
            "wavelength units": "nm",
            "wavelength": self.wavelengths_nm.tolist(),
        }
        write_envi(path, blocks, (n_lines, *self._span.shape), np.uint16, interleave, fields)
        return path


def write_study(folder: Path | str, n_samples: int = 50, seed: int = 0) -> Scene:
    """Save a cube for each sample, `lab.csv`, references, and `belt.hdr`, whose scene is returned.

    `belt.hdr` has three rows of three slices, with counts of 3, 5 and 7 in each row and column.
    """
    folder, camera, random = Path(folder), Camera(seed=seed), np.random.default_rng(seed)
    folder.mkdir(parents=True, exist_ok=True)
    camera.write_references(folder)
    names = [f"sample{number:02}" for number in range(1, n_samples + 1)]
    counts = random.permutation(np.linspace(2, 8, n_samples)).round(2)
    for name, tvc in zip(names, counts, strict=True):
        piece = Slice(24, random.uniform(25, 135), 20, tvc, fat=random.uniform(0.2, 0.4))
        camera.write(folder / f"{name}.hdr", Scene(48, [piece]))
    save_csv(folder / "lab.csv", {"sample_id": names, "tvc": counts})
    slices = [
        Slice(30 + 55 * row + 4 * lane, 27 + 53 * lane, 21, 3 + 2 * ((row + lane) % 3), slope=0.6)
        for row in range(3)
        for lane in range(3)
    ]
    camera.write(folder / "belt.hdr", scene := Scene(180, slices))
    return scene


def _offsets(piece: Slice, lines: NDArray[np.intp], n_samples: int) -> Sequence[Floats]:
    """Each pixel's distance from the centre, down and across, in radii."""
    down, across = lines - piece.line, np.arange(n_samples) - piece.column
    return np.meshgrid(down / piece.radius, across / piece.radius, indexing="ij")
