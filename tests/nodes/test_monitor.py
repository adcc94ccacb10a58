"""Drift alarms and metrics, on simulated eggs."""

from http.client import HTTPConnection

import numpy as np
import pytest
from prometheus_client.parser import text_string_to_metric_families

from spectraline_data.archive import is_archive, open_archive
from spectraline_data.formats.writing import write
from spectraline_data.simulate.eggs import WAVELENGTHS_NM, EggBench
from spectraline_nodes.monitor.references import ReferenceCharts
from spectraline_nodes.operator import connect
from spectraline_schemas import topics
from spectraline_schemas.line import read_line
from spectraline_schemas.messages.context import Reference, ReferenceSpectrum
from spectraline_schemas.messages.items import Sorted
from spectraline_schemas.spectra import Spectra
from tests.support import archives, lines
from tests.support.commands import spectraline
from tests.support.consoles import wait_for
from tests.support.drifts import belt, egg_model, first_alarms
from tests.support.eggs import OUTLETS


@pytest.fixture(scope="module")
def model():
    return egg_model()


def scrape(port, host="localhost"):
    connection = HTTPConnection("127.0.0.1", port)
    connection.request("GET", "/metrics", headers={"Host": host})
    with connection.getresponse() as response:
        families = text_string_to_metric_families(response.read().decode())
        return response.status, [sample for family in families for sample in family.samples]


def metric(port, name, **labels):
    samples = (s for s in scrape(port)[1] if s.name == f"spectraline_{name}")
    return sum(s.value for s in samples if s.labels.items() >= labels.items())


def test_a_steady_line_of_100_000_items_raises_no_alarm(model):
    assert not first_alarms(model, belt(EggBench(seed=1), np.ones(100_000)))


def test_a_new_product_raises_an_alarm_although_each_item_passes_the_gates(model):
    [eggs] = belt(EggBench(seed=2), np.ones(1500))
    eggs[1000:] *= 1 - 0.01 * np.exp(-(((WAVELENGTHS_NM - 800) / 10) ** 2))
    assert model.predict(eggs[1000:]).status.count("ok") > 480
    assert 1000 < first_alarms(model, [eggs])["q"] < 1200


def test_a_dimming_white_raises_an_alarm_even_when_a_longer_exposure_hides_it():
    charts = ReferenceCharts()

    def take(time_ns, span, integration_ms):
        dark, white = (
            ReferenceSpectrum(
                counts=[counts], time_ns=time_ns, exposure={"integration_ms": integration_ms}
            )
            for counts in (1000, 1000 + span)
        )
        charts.add(Reference(axis="a" * 16, dark=dark, white=white), lamp_share=0.8)
        return charts.charts["lamp"].value, charts.charts["lamp"].signals

    assert take(1, 50_000, 10) == (1, False)
    assert take(2, 45_000, 10) == (pytest.approx(0.9), False)
    assert take(3, 52_500, 15) == (pytest.approx(0.7), True)
    assert take(4, 55_000, 10) == (1, False)  # A new lamp.


def test_an_ageing_lamp_raises_an_alarm_on_a_running_line(tmp_path, model):
    lamp = np.concatenate([np.ones(800), np.linspace(1, 0.8, 1200)])
    values = np.vstack(list(belt(EggBench(seed=3), lamp)))
    ids = [f"egg{number}" for number in range(len(lamp))]
    write(tmp_path / "eggs.parquet", Spectra(WAVELENGTHS_NM, values, ids, quantity="transmittance"))
    model.save(tmp_path / "eggs.model")
    port, archive = lines.free_port(), tmp_path / "archive"
    with lines.mosquitto(tmp_path) as broker:
        line_file = lines.write_line(
            tmp_path,
            {"kind": "replay", "file": "eggs.parquet", "rate": 0},
            {"outlets": OUTLETS, "travel_ms": 60_000},
            model="eggs.model",
            broker=broker,
            combine_middle=True,
            monitor={"port": port},
        )
        with lines.node("monitor", line_file):
            wait_for(lambda: lines.listening(port) and metric(port, "node_up", node="monitor"))
            assert metric(port, "node_up", node="sorter") == 0
            with (
                lines.node("archiver", line_file),
                lines.node("middle", line_file),
                lines.node("sorter", line_file),
                lines.node("instrument", line_file),
            ):
                wait_for(lambda: metric(port, "items_total") == len(lamp))
                wait_for(lambda: metric(port, "alarm", alarm="drift 1 t2"))
                assert "(T²)" in spectraline("drift", line_file, status=1).stdout
            assert metric(port, "latency_seconds_count") == len(lamp)
            assert metric(port, "drift", chart="t2") > metric(port, "drift_limit", chart="t2")
            assert scrape(port, host="rebound.example") == (403, [])
            assert is_archive(archive)
            rows = open_archive(archive).rows
            for row in rows(
                "SELECT status, outlet::TEXT AS outlet, count() n FROM items GROUP BY ALL"
            ):
                assert row.pop("n") == metric(port, "items_total", **row)

        with lines.node("monitor", line_file):  # The alarm outlives a restart, until accepted.
            wait_for(lambda: lines.listening(port))
            spectraline("drift", line_file, status=1)
            assert "no drift alarm" in spectraline("drift", line_file, "--accept").stdout


def test_an_imported_lab_sheet_that_contradicts_the_model_raises_an_alarm(tmp_path):
    items, port = [archives.item(number) for number in range(30)], lines.free_port()
    archive = archives.make_archive(tmp_path / "archive", sorter=[archives.decided(items)])
    rows = (f"{item['sample_id']},{item['predictions'][0]['value'] - 5}\n" for item in items)
    (tmp_path / "lab.csv").write_text("sample_id,haugh\n" + "".join(rows))
    with lines.mosquitto(tmp_path) as broker:
        line_file = lines.write_line(tmp_path, broker=broker, monitor={"port": port})
        spectraline("lab", "import", tmp_path / "lab.csv", "--archive", archive)
        with lines.node("monitor", line_file), connect(read_line(line_file)) as bus:
            wait_for(lambda: lines.listening(port) and metric(port, "node_up", node="monitor"))
            bus.publish(topics.SORTED, Sorted(items=items[:1]), lane="1")
            assert bus.run_until(lambda: metric(port, "alarm", alarm="drift 1 bias:haugh"), 60)
            assert metric(port, "drift", chart="bias:haugh") == pytest.approx(5, abs=0.01)
