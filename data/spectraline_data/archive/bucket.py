"""Sealed files in S3-compatible storage."""

import os
import re
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Self

import pyarrow.dataset as ds
import pyarrow.parquet as pq
from pyarrow import fs
from pydantic import ValidationError

from spectraline_data.archive import layout
from spectraline_data.archive.layout import Part
from spectraline_data.archive.reader import Archive
from spectraline_data.archive.tables import PARTITIONS, with_partitions
from spectraline_schemas.errors import InputError, explain
from spectraline_schemas.line.archive import S3


class Bucket:
    """The same paths as in an archive's folder, under an address."""

    def __init__(self, settings: S3) -> None:
        self.settings = settings
        self.root = settings.url.removeprefix("s3://").rstrip("/")
        key, secret = os.environ.get("AWS_ACCESS_KEY_ID"), os.environ.get("AWS_SECRET_ACCESS_KEY")
        if not (key and secret):
            raise InputError(f"Set AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY for {settings.url}.")
        # Amazon's library would otherwise look for settings at a cloud's metadata address.
        os.environ["AWS_EC2_METADATA_DISABLED"] = "true"
        scheme, _, address = settings.endpoint.rstrip("/").partition("://")
        self.files = fs.S3FileSystem(
            access_key=key,
            secret_key=secret,
            session_token=os.environ.get("AWS_SESSION_TOKEN"),
            region=settings.region,
            scheme=scheme,
            endpoint_override=address,
            connect_timeout=3,
            request_timeout=10,
            retry_strategy=fs.AwsStandardS3RetryStrategy(max_attempts=2),
            allow_delayed_open=True,
            tls_ca_file_path=os.environ.get("AWS_CA_BUNDLE"),
        )

    @classmethod
    def from_environment(cls, url: str) -> Self:
        if not (endpoint := os.environ.get("AWS_ENDPOINT_URL")):
            raise InputError(
                f"Set AWS_ENDPOINT_URL to the server that holds {url}, such as "
                "https://s3.eu-west-1.amazonaws.com."
            )
        region = os.environ.get("AWS_REGION") or S3.model_fields["region"].default
        try:
            return cls(S3(url=url, endpoint=endpoint, region=region))
        except ValidationError as error:
            raise InputError(f"Cannot use {url} at AWS_ENDPOINT_URL: {explain(error)}") from None

    def sizes(self, table: str, line: str | None = None) -> dict[Part, int]:
        """A table's files, and the bytes in each."""
        folder = f"{self.root}/sealed/{table}" + (f"/line={line}" if line else "")
        with self._explained():
            found = self.files.get_file_info(fs.FileSelector(folder, True, recursive=True))
        keys = ((Part.of(file.path.removeprefix(f"{self.root}/")), file.size) for file in found)
        return {part: size for part, size in keys if part}

    def marker(self) -> bytes | None:
        with self._explained():
            try:
                with self.files.open_input_stream(f"{self.root}/{layout.MARKER}") as stream:
                    return bytes(stream.read())
            except FileNotFoundError:
                return None

    def upload(self, folder: Path, key: str) -> None:
        """Copy a file, which appears whole or not at all."""
        content = (folder / key).read_bytes()
        with self._explained(), self.files.open_output_stream(f"{self.root}/{key}") as stream:
            stream.write(content)

    @contextmanager
    def _explained(self) -> Iterator[None]:
        try:
            yield
        except OSError as error:
            why = re.sub(r".*AWS Error ", "", str(error), flags=re.DOTALL)
            raise InputError(
                f"Cannot use {self.settings.url} at {self.settings.endpoint} ({why:.200}). Check "
                "that the server is up, the bucket exists and the keys are right."
            ) from None


class BucketArchive(Archive):
    """pyarrow fetches the files, so DuckDB needs no extension."""

    def _open(self, address: str) -> bytes | None:
        # As a path, the address has lost one of its slashes.
        self._bucket = Bucket.from_environment(re.sub("^s3:/+", "s3://", address))
        return self._bucket.marker()

    def parts(self, table: str) -> list[Part]:
        return sorted(self._bucket.sizes(table))

    def open(self, part: Part) -> pq.ParquetFile:
        return pq.ParquetFile(f"{self._bucket.root}/{part.key}", filesystem=self._bucket.files)

    def _source(self, table: str, parts: list[Part]) -> str:
        dataset = ds.dataset(
            [f"{self._bucket.root}/{part.key}" for part in parts],
            with_partitions(table),
            "parquet",
            self._bucket.files,
            ds.partitioning(PARTITIONS, flavor="hive"),
            f"{self._bucket.root}/sealed/{table}",
        )
        self.connection.register(f"remote_{table}", dataset)
        return f"remote_{table}"
