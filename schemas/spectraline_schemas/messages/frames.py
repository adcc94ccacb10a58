"""A push-broom camera's frames."""

from typing import Annotated, Any, Literal

import numpy as np
from numpy.typing import NDArray
from pydantic import Field

from spectraline_schemas.fields import Count
from spectraline_schemas.limits import MAX_BANDS
from spectraline_schemas.messages.base import BinaryMessage


class Frames(BinaryMessage):
    """One or more consecutive frames of a line-scan camera follow, little-endian."""

    first_frame: Count
    """The camera's own count of the first of them. A jump shows that frames were lost."""
    samples: Annotated[int, Field(ge=1, le=65_536)]
    """Pixels across the belt."""
    bands: Annotated[int, Field(ge=1, le=MAX_BANDS)]
    """In ascending order of wavelength."""
    interleave: Literal["bil", "bip"] = "bil"
    """A frame is a row of samples for each band (bil), or a spectrum for each sample (bip)."""
    dtype: Literal["uint8", "uint16", "float32"] = "uint16"

    def values(self) -> NDArray[Any]:
        """A view of shape (frames, samples, bands)."""
        flat = np.frombuffer(self.body, np.dtype(self.dtype).newbyteorder("<"))
        if self.interleave == "bip":
            return flat.reshape(-1, self.samples, self.bands)
        return flat.reshape(-1, self.bands, self.samples).transpose(0, 2, 1)

    def _take(self, body: memoryview) -> None:
        size = self.samples * self.bands * np.dtype(self.dtype).itemsize
        if not body.nbytes or body.nbytes % size:
            raise ValueError(f"a frame has {size:,} bytes, but {body.nbytes:,} follow the header")
        self.body = body
