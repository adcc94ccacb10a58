from spectraline.commands._model import AsJson


def command(as_json: AsJson = False) -> None:
    """List the spectrometers on USB. One that is in use is left alone."""
    import json
    import sys

    from spectraline_nodes.instrument.spectrometer.attached import attached

    found = [spectrometer.describe() for spectrometer in attached()]
    if as_json:
        print(json.dumps(found, indent=2))
        return
    for facts in found:
        print(
            facts.get("problem")
            or "{model}  serial {serial}  {pixels} pixels, {low_nm:.0f} to {high_nm:.0f} nm  "
            "from {shortest_ms:g} ms  {place}".format_map(facts)
        )
    if not found:
        print(
            "No spectrometer is attached. Check its cable; a container needs /dev/bus/usb. "
            "Makes other than Ocean Optics join through the instruments `folder` and `mqtt`.",
            file=sys.stderr,
        )
