"""The options that commands about an archive share."""

from typing import Annotated

import typer

ArchiveFolder = Annotated[
    str, typer.Option("--archive", metavar="DIR", help="The archive's folder, or s3://BUCKET/PATH.")
]
Where = Annotated[
    str | None,
    typer.Option("--where", metavar="SQL", help="Only these items, such as \"lot = 'L7'\"."),
]
