"""Stated limits, far above real use. Input past one is refused before any work is done on it."""

MAX_BANDS = 65_536
MAX_BATCH = 64
"""Items in one message."""
MAX_TEXT = 256
"""Characters in a sample id, a lot, a grade or a target's name."""
MAX_JSON_BYTES = 8 << 20
MAX_MESSAGE_BYTES = 96 << 20
"""A message that carries arrays or a model."""
MAX_MODEL_BYTES = 64 << 20
MAX_MODEL_UNPACKED_BYTES = 512 << 20
MAX_SETTINGS_BYTES = 1 << 20
"""A line file or a recipe."""
