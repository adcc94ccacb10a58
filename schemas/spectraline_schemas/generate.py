"""Writes the JSON Schema and AsyncAPI files: `python -m spectraline_schemas.generate FOLDER`."""

import json
import re
import sys
from importlib.metadata import version
from pathlib import Path
from typing import Any

from pydantic import BaseModel

from spectraline_schemas import topics
from spectraline_schemas.line import Line
from spectraline_schemas.manifest import Manifest
from spectraline_schemas.messages.base import BinaryMessage


def documents() -> dict[str, str]:
    """Each file's text, by its name."""
    models: set[type[BaseModel]] = {Line, Manifest, *(topic.message for topic in topics.ALL)}
    found = {_file(model): model.model_json_schema() for model in models}
    found["asyncapi.json"] = _asyncapi()
    return {
        name: json.dumps(doc, indent=1, ensure_ascii=False) + "\n" for name, doc in found.items()
    }


def _file(model: type[BaseModel]) -> str:
    return re.sub(r"(?<=.)([A-Z])", r"-\1", model.__name__).lower() + ".schema.json"


def _asyncapi() -> dict[str, Any]:
    return {
        "asyncapi": "3.0.0",
        "info": {"title": "Spectraline", "version": version("spectraline")},
        "channels": {topic.name: _channel(topic) for topic in topics.ALL},
        "operations": {
            topic.name: {
                "action": "send",
                "summary": f"Published by: {', '.join(topic.publishers)}.",
                "channel": {"$ref": f"#/channels/{topic.name}"},
                "bindings": {"mqtt": {"qos": 1, "retain": topic.retained}},
            }
            for topic in topics.ALL
        },
    }


def _channel(topic: topics.Topic[Any]) -> dict[str, Any]:
    address = f"{topics.ROOT}/{{line}}/{topic.pattern}"
    message = {"contentType": "application/json", "payload": {"$ref": _file(topic.message)}}
    if issubclass(topic.message, BinaryMessage):
        message["contentType"] = "application/octet-stream"
        message["description"] = "The schema is that of the first line. Bytes follow it."
    return {
        "address": address,
        "parameters": {name: {} for name in re.findall(r"{(\w+)}", address)},
        "messages": {topic.message.__name__: message},
    }


if __name__ == "__main__":
    for name, text in documents().items():
        Path(sys.argv[1], name).write_text(text, encoding="utf-8")
