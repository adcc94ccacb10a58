"""Ocean's ProcSpec: a zip around XML that is not quite valid."""

import re
import zipfile
from pathlib import Path
from xml.etree import ElementTree

from spectraline_data.formats.assemble import assemble
from spectraline_schemas.spectra import Spectra

MAX_XML_BYTES = 64 << 20
SETTINGS = ("integrationTime", "scansToAverage", "boxcarWidth", "spectrometerSerialNumber")
_UNPRINTABLE = bytes(set(range(256)).difference(range(32, 127), b"\t\r\n"))


def read(path: Path) -> Spectra:
    try:
        with zipfile.ZipFile(path) as archive:
            names = [name for name in archive.namelist() if re.fullmatch(r"ps_\d+\.xml", name)]
            if not names:
                raise ValueError("it is a zip without a spectrum")
            with archive.open(names[0]) as file:
                xml = file.read(MAX_XML_BYTES + 1)
        if len(xml) > MAX_XML_BYTES or b"<!DOCTYPE" in (xml := xml.translate(None, _UNPRINTABLE)):
            raise ValueError("its XML is far larger than a spectrum's")
        root = ElementTree.fromstring(xml)
    except (zipfile.BadZipFile, ElementTree.ParseError, RuntimeError, OSError) as error:
        raise ValueError(f"it is cut short or damaged ({error})") from None

    # Elements without children only point to earlier ones.
    source = root.find("sourceSpectra/*")
    result = next((pixels for pixels in root.iter("processedPixels") if len(pixels)), None)
    if source is None or (wavelengths := source.find("channelWavelengths")) is None:
        raise ValueError("it lists no wavelengths")
    classes = [units.get("class", "") for units in root.iter("yUnits")]
    mode = classes[-1].rpartition(".")[2] if classes else ""
    if result is None:
        result, mode = source.find("pixelValues"), "counts"
    return assemble(
        path,
        _doubles(wavelengths),
        [] if result is None else _doubles(result),
        x_label="nm",
        y_label=f"{mode} %",
        settings={name: value for name in SETTINGS if (value := source.findtext(name))},
    )


def _doubles(element: ElementTree.Element) -> list[float]:
    return [float(child.text or "") for child in element]
