"""Tables whose `kind` chooses their keys."""

from typing import Annotated, Any, Union

from pydantic import Discriminator, GetPydanticSchema, Tag

from spectraline_schemas.settings import Settings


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
