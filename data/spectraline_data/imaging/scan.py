"""A cube on disk, together with the references that correct it."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from glob import glob
from pathlib import Path

import numpy as np

from spectraline_data.formats.envi import DATA_SUFFIXES, Cube, header_beside, open_cube
from spectraline_data.imaging.correction import Correction, Frames
from spectraline_schemas.errors import InputError
from spectraline_schemas.spectra import AxisUnit, Floats, Quantity

# What Specim's and Headwall's capture programs call the references that they save beside a cube.
DARK_NAMES = ("DARKREF_{}.hdr", "darkReference.hdr")
WHITE_NAMES = ("WHITEREF_{}.hdr", "whiteReference.hdr")


@dataclass(frozen=True, eq=False)
class Scan:
    cube: Cube
    dark: Cube | None
    white: Cube | None
    correction: Correction
    quantity: Quantity | None
    """Of the corrected values."""

    @property
    def frames(self) -> Frames:
        return self.cube.values

    @property
    def name(self) -> str:
        return _name(self.cube.header_path)

    @property
    def lists_bands(self) -> bool:
        return any(cube and cube.axis is not None for cube in (self.cube, self.white))

    @property
    def axis(self) -> Floats:
        """Band positions, or band numbers if no header lists any."""
        listed = (c.axis for c in (self.cube, self.white) if c and c.axis is not None)
        return next(listed, np.arange(1.0, self.frames.shape[2] + 1))

    @property
    def unit(self) -> AxisUnit:
        return self.cube.unit

    @property
    def paths(self) -> list[Path]:
        """Every file that is read."""
        cubes = filter(None, (self.cube, self.dark, self.white))
        return [path for cube in cubes for path in (cube.header_path, cube.data_path)]

    def describe(self) -> str:
        """One line on how the cube is corrected, and on any doubt about its header."""
        cube = self.cube
        described = cube.values.nbytes + int(cube.header.get("header offset") or 0)
        if (held := cube.data_path.stat().st_size) <= described:
            return self._describe_correction()
        return (
            f"{self._describe_correction()}. Warning: {cube.data_path.name} has {held:,} bytes, "
            f"but its header describes only {described:,}; check its sizes and data type"
        )

    def _describe_correction(self) -> str:
        if self.white is None:
            return "no white reference, so values are not turned into reflectance"
        dark = self.dark.header_path.name if self.dark else "no dark reference"
        faults = {
            "dead cells interpolated": self.correction.n_dead,
            "dim bands filled in": self.correction.dim_bands.sum(),
            "blind columns left out": self.correction.blind.sum(),
        }
        found = "".join(f"; {fault}: {count}" for fault, count in faults.items() if count)
        return f"corrected with {self.white.header_path.name} and {dark}{found}"


def open_scan(
    path: Path,
    dark: Path | None = None,
    white: Path | None = None,
    quantity: Quantity | None = None,
) -> Scan:
    """Open a cube. Unless its quantity is stated, missing references are sought beside it."""
    cube = open_cube(path)
    if cube.scale == 1 and quantity is None:
        dark, white = dark or _beside(cube, DARK_NAMES), white or _beside(cube, WHITE_NAMES)
    dark_cube, white_cube = (open_matching(p, cube) if p else None for p in (dark, white))
    dark_frames = dark_cube.values if dark_cube else None
    if white_cube is None:
        correction = Correction.scaling(cube.values.shape[1:], cube.scale, dark_frames)
        if quantity is None and "reflectance scale factor" in cube.header:
            quantity = "reflectance"
        elif quantity is None and cube.values.dtype.kind in "iu":
            quantity = "counts"
        return Scan(cube, dark_cube, None, correction, quantity)
    if quantity not in (None, "counts") or cube.scale != 1:
        raise InputError(
            f"{path} holds {quantity or 'reflectance'} already; leave out the references."
        )
    correction = Correction.from_references(dark_frames, white_cube.values, str(white))
    return Scan(cube, dark_cube, white_cube, correction, "reflectance")


def open_matching(path: Path, other: Cube) -> Cube:
    """Open a cube that must come from the same camera, with the same settings, as `other`."""
    cube = open_cube(path)
    (_, *own), (_, *wanted) = cube.values.shape, other.values.shape
    if own != wanted:
        raise InputError(
            f"{path} has {own[0]} samples and {own[1]} bands, but {other.header_path} has "
            f"{wanted[0]} and {wanted[1]}. Record both with the same binning and cropping."
        )
    if not (cube.axis is None or other.axis is None or np.allclose(cube.axis, other.axis, 1e-3)):
        raise InputError(
            f"{path} and {other.header_path} list different wavelengths. Record both with the "
            "same camera and settings."
        )
    return cube


def find_cubes(paths: Sequence[Path], others: Sequence[Path]) -> dict[str, Path]:
    """Headers by cube name, from files, folders and patterns. References are left out."""
    headers: dict[Path, Path] = {}
    for path in paths:
        if path.is_dir():
            found = sorted(path.glob("**/[!.]*.hdr", case_sensitive=False))
        else:
            found = [path] if path.exists() else sorted(map(Path, glob(str(path)))) or [path]  # noqa: PTH207
        headers |= {(header := open_cube(each).header_path).resolve(): header for each in found}
    skipped = {(header_beside(other) or other).resolve() for other in others if other.name}
    namesakes = Counter(map(_name, headers.values()))
    named: dict[str, Path] = {}
    for resolved, header in headers.items():
        if resolved in skipped or (is_reference(header) and len(headers) > 1):
            continue
        name = _name(header)
        if namesakes[name] > 1:  # Headwall calls each one "raw".
            name = f"{resolved.parent.name}_{name}"
        if name in named:
            raise InputError(f"{named[name]} and {header} have the same name; rename one.")
        named[name] = header
    if not named:
        raise InputError(f"There is no cube in {', '.join(map(str, paths))}; give ENVI .hdr files.")
    return named


def is_reference(path: Path) -> bool:
    """Whether a capture program gave this file a reference's name."""
    return path.stem.startswith(("DARKREF_", "WHITEREF_", "darkReference", "whiteReference"))


def _name(header_path: Path) -> str:
    stem = Path(header_path.stem)
    return stem.stem if stem.suffix.lower() in DATA_SUFFIXES else stem.name


def _beside(cube: Cube, names: tuple[str, ...]) -> Path | None:
    paths = (cube.header_path.with_name(name.format(cube.header_path.stem)) for name in names)
    return next(filter(Path.is_file, paths), None)
