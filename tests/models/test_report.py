"""The HTML reports: their figures, their plots, and users' text in them."""

import base64
import re
from dataclasses import replace
from html import unescape
from xml.etree import ElementTree

import numpy as np
import pytest
from sklearn.metrics import root_mean_squared_error

from spectraline_models.report import write_comparison_report, write_training_report
from spectraline_models.report.chart import Chart
from spectraline_models.report.samples import lab_values
from spectraline_models.training.options import Options
from spectraline_models.training.pipeline import train
from spectraline_models.training.problem import pose
from tests.support.calibrations import meats, table
from tests.support.studies import compared, samples

PLOTS = {
    "egg": "Spectra as measured; KNN: error by k; UVE: bands and noise; Consensus UVE: threshold",
    "steak": "level by day; Mean spectra; CARS: bands left; CARS: error; CARS: coefficient paths; "
    "VCPA: error by round; VCPA: selection frequency; iRF: intervals; iRF-CARS: error",
    "cherry": "VMD: modes; SPA: error; CARS: error; MWPLS: error of each window; Entropy of",
    "sausage": "Spectra as measured; Spectra after MSC; GA; 2,000 trees; PCA: loadings",
    "pork": "Spectra after SNV; Loadings: accuracy; Loadings: error; Search for C and γ",
}


def titles(page):
    return [unescape(title) for title in re.findall(r"<figure[^>]*><b>(.*?)</b>", page)]


def texts_in_pictures(page):
    pictures = re.findall(r'src="data:image/svg\+xml;base64,([^"]+)"', page)
    trees = [ElementTree.fromstring(base64.b64decode(picture)) for picture in pictures]
    return {text.text for tree in trees for text in tree.iterfind(".//{*}text")}


def report_of(training, folder):
    write_training_report(training, folder / "report.html")
    return (folder / "report.html").read_text("utf-8")


@pytest.mark.parametrize("name", PLOTS)
def test_a_comparison_has_the_plots_of_its_study(name, tmp_path, monkeypatch):
    monkeypatch.setattr(Chart, "image", lambda chart: "")  # Rendering takes most of the time.
    write_comparison_report(compared(name), tmp_path / "report.html")
    drawn = titles((tmp_path / "report.html").read_text("utf-8"))
    wanted = PLOTS[name].split("; ") + ["Chosen bands"] * (name != "sausage")
    assert [plot for plot in wanted if not any(title.startswith(plot) for title in drawn)] == []
    assert drawn.count("iRF: intervals") <= 1


def test_a_calibration_report_gives_the_models_test_error_and_needs_no_other_file(tmp_path):
    spectra = replace(meats(), source="/private/folder/meats.csv")
    options = Options(split="random", grades="lean<11.5,rich", effort="low", folds=2)
    training = train(spectra, ["fat"], "auto", options)
    page, test = report_of(training, tmp_path), training.problem.test
    predicted = training.model.predict(spectra.take(test)).targets["fat"].value
    error = root_mean_squared_error(spectra.columns["fat"][test], predicted)
    assert f"<b>{error:#.3g}</b><span>RMSEP</span>" in page
    assert {"Predicted against measured", "Residuals", "T² and Q", "Test"} <= set(titles(page))
    assert "What was tried" in page
    assert "Measured fat" in texts_in_pictures(page)
    assert all(
        link.startswith(("#", "data:")) for link in re.findall(r'(?:src|href)="(.*?)"', page)
    )
    assert "private" not in page


def test_labels_stay_text_in_the_page_and_its_pictures(tmp_path):
    target, labels = "<script>$kind$", np.array(["<b>&$\\x$", "_瘦肉"])
    spectra = meats(40, 30)
    spectra = table(spectra.values, **{target: labels[(spectra.columns["fat"] > 11.5).astype(int)]})
    page = report_of(train(spectra, [target], "pls", Options(folds=2)), tmp_path)
    assert "<script" not in page
    assert "<b>&$" not in page
    assert {target, *labels} <= texts_in_pictures(page)
    assert "Confusion matrix: nested cross-validation" in titles(page)
    assert "<td>SNV → first derivative (15)</td>" in page


def test_whole_numbers_leave_no_false_gaps_in_a_histogram():
    problem = pose(table(samples(440, 8).values, days=np.arange(440) % 22), ["days"], Options())
    bars = lab_values(problem, problem.references[0]).axes.patches
    assert [bar.get_height() for bar in bars] == [20] * 22
