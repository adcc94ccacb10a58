"""Which references hold, and for how long."""

import time

import numpy as np
import pytest

from spectraline_nodes.fit import make_adapter
from spectraline_nodes.instrument.references import References
from spectraline_schemas.errors import InputError
from spectraline_schemas.line.instrument import InstrumentSettings
from spectraline_schemas.messages.context import Axis, ReferenceSpectrum
from tests.support.rig import brightness_model

AXIS = Axis(positions=list(range(501, 1001)), quantity="counts")
SETTINGS = InstrumentSettings(kind="seabreeze", reference_hours=8)
EXPOSURE = {"serial": "A", "integration_ms": 10}
DARK, WHITE = np.full(500, 1000.0), np.full(500, 41_000.0)


def taken(folder, white=WHITE, age_h=0):
    """As a node finds them at its next start."""
    references, time_ns = References(folder, SETTINGS), time.time_ns() - int(age_h * 3.6e12)
    for kind, counts in (("dark", DARK), ("white", white)):
        spectrum = ReferenceSpectrum(counts=counts.tolist(), time_ns=time_ns, exposure=EXPOSURE)
        references.take(kind, spectrum, AXIS)
    references = References(folder, SETTINGS)
    references.review(AXIS, EXPOSURE)
    return references


@pytest.mark.parametrize(
    ("age_h", "holds", "complaint"),
    [(7, True, None), (7.5, True, "within 30 min"), (8.1, False, "have expired")],
)
def test_an_alarm_comes_before_expiry_and_a_restart_renews_nothing(
    tmp_path, age_h, holds, complaint
):
    references = taken(tmp_path, age_h=age_h)
    assert (bool(references.valid), references.have_lapsed) == (holds, not holds)
    assert complaint in references.complaint if complaint else not references.complaint


@pytest.mark.parametrize("change", [{"serial": "B"}, {"integration_ms": 11}])
def test_other_settings_void_them(tmp_path, change):
    references = taken(tmp_path)
    references.review(AXIS, EXPOSURE | change)
    assert references.valid is None
    assert "other settings" in references.complaint


def test_a_pixel_that_sees_no_light_is_bridged(tmp_path):
    white, item = WHITE.copy(), (DARK + WHITE) / 2
    white[[7, 8, 300]], item[[7, 8, 300]] = [1003, 998, 1020], 1050
    adapt = make_adapter(brightness_model(), AXIS, taken(tmp_path, white).valid)
    assert adapt(item[None]) == pytest.approx(0.5)


def test_a_white_like_the_dark_is_refused(tmp_path):
    with pytest.raises(InputError, match="hardly brighter"):
        taken(tmp_path, DARK + 100)
