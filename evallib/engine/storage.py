"""From a path as the user wrote it to a file system that pyarrow can open."""

import os
import re
from collections.abc import Callable
from typing import Any
from urllib.parse import unquote

from pyarrow import fs

from evallib.engine.session import is_remote, running_session, spark_defaults
from evallib.errors import ConfigError


class Unreachable(ConfigError):
    """pyarrow cannot open the location. Spark may still be able to."""


def scheme_of(path: str) -> str:
    """`s3a` for `s3a://bucket/x`, and `file` for a plain path."""
    found = re.match(r"([A-Za-z][A-Za-z0-9+.-]+):/", path)
    return found[1].lower() if found else "file"


def absolute(path: str) -> str:
    """The path as any process would have to write it, with no slash at the end."""
    if scheme_of(path) != "file":
        return path.rstrip("/")
    if path.lower().startswith("file:/"):
        path = unquote(re.sub(r"^file:(//(localhost)?)?", "", path, flags=re.IGNORECASE))
    return os.path.abspath(os.path.expanduser(path))


def locate(path: str) -> tuple[fs.FileSystem, str]:
    """Return the file system that holds `path`, and the path within it."""
    scheme = scheme_of(path)
    if scheme == "file":
        return fs.LocalFileSystem(), absolute(path)
    try:
        if scheme in ("s3", "s3a"):
            within = absolute(path).partition("://")[2]
            return fs.S3FileSystem(**s3_options(within.partition("/")[0])), within
        return fs.FileSystem.from_uri(absolute(path))
    except (OSError, ValueError) as error:
        raise Unreachable(f"{path}: cannot open this location ({error}).") from error


def read_bytes(filesystem: fs.FileSystem, path: str) -> bytes:
    with filesystem.open_input_stream(path) as stream:
        return bytes(stream.read())


def s3_options(bucket: str) -> dict[str, Any]:
    """What Spark's fs.s3a.* settings say, in pyarrow's words. AWS_* variables do the rest."""
    hadoop = _hadoop_settings()

    def setting(key: str) -> str | None:
        return hadoop(f"fs.s3a.bucket.{bucket}.{key}") or hadoop(f"fs.s3a.{key}") or None

    endpoint = setting("endpoint")
    if endpoint == "s3.amazonaws.com":  # older Hadoop's default, which stands for any region
        endpoint = None
    endpoint = endpoint or s3_endpoint_variable()
    region = setting("endpoint.region") or os.environ.get("AWS_REGION")
    if not (region or endpoint):
        region = fs.resolve_s3_region(bucket)
    options = {
        "endpoint_override": endpoint,
        "scheme": "http" if setting("connection.ssl.enabled") == "false" else None,
        "region": region or "us-east-1",
        "access_key": setting("access.key"),
        "secret_key": setting("secret.key"),
        "session_token": setting("session.token"),
    }
    if role := setting("assumed.role.arn"):
        options |= {"role_arn": role, "access_key": None, "secret_key": None, "session_token": None}
    return {key: value for key, value in options.items() if value}


def s3_endpoint_variable() -> str | None:
    return os.environ.get("AWS_ENDPOINT_URL_S3") or os.environ.get("AWS_ENDPOINT_URL")


def _hadoop_settings() -> Callable[[str], str | None]:
    spark = running_session()
    if spark is None:
        defaults = spark_defaults()
        return lambda key: defaults.get(f"spark.hadoop.{key}")
    if is_remote(spark):
        return lambda key: spark.conf.get(key, None) or spark.conf.get(f"spark.hadoop.{key}", None)
    return spark._jsparkSession.sessionState().newHadoopConf().get
