"""The plain build that the line is measured against: what one would write in an afternoon.

JSON lists, pydantic, scikit-learn and one item a message, with TCP_NODELAY. It neither spools
nor archives. With `--bare` the nodes only pass 8 kB on, which shows what the four hops cost.
Run by `benchmarks.line`, one process a node.
"""

import json
import pickle
import socket
import sys
import threading
import time
from pathlib import Path

import numpy as np
import paho.mqtt.client as mqtt
from pydantic import BaseModel
from sklearn.cross_decomposition import PLSRegression

STAGES = ("preprocess", "selector", "classifier")
TOPICS = ("raw", "preprocessed", "features", "graded")
UNDECIDED = 512
BARE = "--bare" in sys.argv


class Item(BaseModel):
    sequence: int
    trigger_ns: int
    values: list[float]


def snv(X):
    return (X - X.mean(axis=1, keepdims=True)) / X.std(axis=1, ddof=1, keepdims=True)


def prepare(folder, spectra, y, bands):
    pls = PLSRegression(8, scale=False).fit(snv(spectra)[:, bands], y)
    (folder / "plain.pickle").write_bytes(pickle.dumps((spectra, bands, pls)))


def connect(port, topic, handle):
    client = mqtt.Client(mqtt.CallbackAPIVersion.VERSION2)
    client.on_socket_open = lambda _, __, s: s.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    client.on_connect = lambda *_: client.subscribe(f"plain/{topic}", qos=1)
    client.on_subscribe = lambda *_: print("ready", flush=True)
    client.on_message = lambda _, __, m: handle(client, m.payload)
    client.connect("127.0.0.1", port)
    return client


def stage(name, port, bands, pls):
    work = {"preprocess": snv, "selector": lambda X: X[:, bands], "classifier": pls.predict}[name]
    index = STAGES.index(name)

    def handle(client, payload):
        if not BARE:
            item = Item.model_validate_json(payload)
            item.values = work(np.array([item.values])).ravel().tolist()
            payload = item.model_dump_json()
        client.publish(f"plain/{TOPICS[index + 1]}", payload, qos=1)

    connect(port, TOPICS[index], handle).loop_forever()


def ends(port, spectra, items, rate):
    """The instrument and the sorter, in one process."""
    room, latencies_ms = threading.Semaphore(UNDECIDED), []

    def sort(_, payload):
        sent = int.from_bytes(payload[:8]) if BARE else Item.model_validate_json(payload).trigger_ns
        latencies_ms.append((time.monotonic_ns() - sent) / 1e6)
        room.release()

    client = connect(port, "graded", sort)
    client.loop_start()
    time.sleep(0.3)
    start = time.monotonic()
    for sequence in range(items):
        if rate:
            time.sleep(max(start + sequence / rate - time.monotonic(), 0))
        room.acquire()
        values = spectra[sequence % len(spectra)]
        now_ns = time.monotonic_ns()
        if BARE:
            payload = now_ns.to_bytes(8) + values.astype(np.float32).tobytes()
        else:
            item = Item(sequence=sequence, trigger_ns=now_ns, values=values.tolist())
            payload = item.model_dump_json()
        client.publish("plain/raw", payload, qos=1)
    while len(latencies_ms) < items:
        time.sleep(0.002)
    p50, p99 = np.percentile(latencies_ms, [50, 99])
    speed = items / (time.monotonic() - start)
    print(json.dumps({"items_per_s": speed, "p50_ms": p50, "p99_ms": p99}))


if __name__ == "__main__":
    name, folder, port, *numbers = (word for word in sys.argv[1:] if word != "--bare")
    spectra, bands, pls = pickle.loads(Path(folder, "plain.pickle").read_bytes())
    if name == "ends":
        ends(int(port), spectra, *map(int, numbers))
    else:
        stage(name, int(port), bands, pls)
