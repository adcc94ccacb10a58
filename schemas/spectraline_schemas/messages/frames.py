"""A push-broom camera's frames."""

from spectraline_schemas.messages.base import BinaryMessage


class Frames(BinaryMessage):
    """Consecutive frames of a line-scan camera."""
