"""Tables whose `kind` chooses their keys."""

import re
from typing import Annotated, Any, Union

from pydantic import (
    ConfigDict,
    Discriminator,
    GetPydanticSchema,
    SerializerFunctionWrapHandler,
    Tag,
    model_serializer,
)

from spectraline_schemas.settings import Settings

_SECRET_KEY = re.compile(r"(?i)pass(word|wd|phrase|code)|secret|token|credential|(key|auth|pwd)$")
_ACCOUNT_IN_URL = re.compile(r"(?<=://).*@")


class PluginKind(Settings):
    """A kind from another package, which checks its own keys."""

    model_config = ConfigDict(extra="allow")

    @model_serializer(mode="wrap", when_used="json")
    def _for_the_archive(self, serialize: SerializerFunctionWrapHandler) -> Any:
        return _without_secrets(serialize(self))


def _without_secrets(value: Any) -> Any:
    match value:
        case dict():
            return {
                key: "…" if _SECRET_KEY.search(key) else _without_secrets(inner)
                for key, inner in value.items()
            }
        case list():
            return list(map(_without_secrets, value))
        case str():
            return _ACCOUNT_IN_URL.sub("…@", value)
    return value


def by_kind(*built_in: type[Settings], otherwise: type[Settings]) -> GetPydanticSchema:
    """Validate as one of these tables. A kind that is not built in belongs to a plug-in."""
    tables = {table.model_fields["kind"].default: table for table in built_in}

    def choose(table: Any) -> str:
        kind = table.get("kind") if isinstance(table, dict) else getattr(table, "kind", None)
        return kind if isinstance(kind, str) and kind in tables else "plug-in"

    tables_and_rest = tables | {"plug-in": otherwise}
    tagged = tuple(Annotated[table, Tag(kind)] for kind, table in tables_and_rest.items())
    union = Annotated[Union[tagged], Discriminator(choose)]  # type: ignore[valid-type]  # noqa: UP007
    return GetPydanticSchema(lambda _, handler: handler.generate_schema(union))
