"""A node that needs only paho-mqtt: it records each spectrum's highest value and its position."""

import json
import os
import struct
from pathlib import Path
from urllib.parse import urlsplit

from paho.mqtt.client import Client
from paho.mqtt.enums import CallbackAPIVersion

LINE = f"spectraline/{os.environ['SPECTRALINE_LINE_NAME']}"
NAME = os.environ["SPECTRALINE_PLUGIN"]
axes = {}


def subscribe(client, *_):
    client.subscribe([(f"{LINE}/+/axis/+", 1), (f"{LINE}/+/raw", 1)])


def receive(client, _, message):
    lane, kind, *rest = message.topic.split("/")[2:]
    try:
        if kind == "raw":
            for result in peaks(message.payload):
                client.publish(f"{LINE}/{lane}/extra/{NAME}", json.dumps(result), qos=1)
        elif message.payload:  # An empty one says that the axis is no longer in use.
            axes[rest[0]] = json.loads(message.payload)["positions"]
    except (ValueError, KeyError, struct.error) as error:  # It would end paho's loop.
        print(f"Skipped a message on {message.topic}: {error!r}", flush=True)


def peaks(payload):
    """A raw message is one line of JSON, then a row of little-endian float32 for each item."""
    header, _, rows = payload.partition(b"\n")
    header = json.loads(header)
    spectra = struct.iter_unpack(f"<{header['widths']['spectrum']}f", rows)
    for sequence, values in zip(header["sequences"], spectra, strict=True):
        peak, position = max(zip(values, axes[header["axis"]], strict=True))
        yield {"stream": header["stream"], "sequence": sequence, "peak": peak, "at": position}


client = Client(CallbackAPIVersion.VERSION2)
client.on_connect, client.on_message = subscribe, receive
broker = urlsplit(os.environ["SPECTRALINE_BROKER"])
if broker.scheme == "mqtts":
    client.tls_set(os.environ.get("SPECTRALINE_BROKER_CA_FILE"))
if password_file := os.environ.get("SPECTRALINE_BROKER_PASSWORD_FILE"):
    password = Path(password_file).read_text().strip()
    client.username_pw_set(os.environ["SPECTRALINE_BROKER_USERNAME"], password)
client.reconnect_delay_set(max_delay=2)
client.connect(broker.hostname, broker.port or (8883 if broker.scheme == "mqtts" else 1883))
client.loop_forever()
