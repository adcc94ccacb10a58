"""`spectraline recipes`."""

from typing import Annotated

import typer


def command(
    name: Annotated[
        str | None, typer.Argument(metavar="[NAME]", help="The recipe to print, ready to edit.")
    ] = None,
    methods: Annotated[
        bool, typer.Option("--methods", help="List the methods that a recipe can name.")
    ] = False,
) -> None:
    """List the recipes, or print one: `spectraline recipes steak > mine.toml`."""
    import tomllib

    from spectraline_models.recipes.methods import METHODS, settings_of
    from spectraline_models.recipes.schema import recipe_names, recipe_path

    if name:
        typer.echo(recipe_path(name).read_bytes(), nl=False)
    elif methods:
        for role, table in METHODS.items():
            typer.echo(f"{role}s")
            for method in table:
                settings = (
                    key if item.default is None else f"{key}={item.default}"
                    for key, item in settings_of(role, method).items()
                )
                typer.echo(f"  {method:18}{', '.join(settings)}".rstrip())
    else:
        for each in recipe_names():
            description = tomllib.loads(recipe_path(each).read_text("utf-8"))["description"]
            typer.echo(f"{each:9}{description}")
