from spectraline_schemas.generate import documents
from tests.support.commands import ROOT


def test_the_generated_files_are_current():
    folder = ROOT / "schemas" / "generated"
    on_disk = {path.name: path.read_text(encoding="utf-8") for path in folder.iterdir()}
    stale = [name for name, text in documents().items() if on_disk.pop(name, None) != text]
    assert not stale + list(on_disk), (
        "Run: python -m spectraline_schemas.generate schemas/generated"
    )
