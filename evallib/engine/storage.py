"""From a path as the user wrote it to a file system that pyarrow can open."""

import os
import re
from collections.abc import Callable
from typing import Any
from urllib.parse import unquote

from pyarrow import fs

from evallib.engine.session import is_remote, running_session, setting_of, spark_defaults
from evallib.errors import ConfigError

_ENCRYPTION = ("encryption.algorithm", "server-side-encryption-algorithm")


class Unreachable(ConfigError):
    """pyarrow cannot open the location. Spark may still be able to."""


def scheme_of(path: str) -> str:
    """`s3a` for `s3a://bucket/x`, and `file` for a plain path."""
    found = re.match(r"([A-Za-z][A-Za-z0-9+.-]+):/", path)
    return found[1].lower() if found else "file"


def is_s3(path: str) -> bool:
    return scheme_of(path) in ("s3", "s3a")


def absolute(path: str) -> str:
    """The path as any process would have to write it, with no slash at the end."""
    if scheme_of(path) != "file":
        return path.rstrip("/")
    if path.lower().startswith("file:/"):
        path = unquote(re.sub(r"^file:(//(localhost)?)?", "", path, flags=re.IGNORECASE))
    return os.path.abspath(os.path.expanduser(path))


def locate(path: str, writing: bool = False) -> tuple[fs.FileSystem, str]:
    """Return the file system that holds `path`, and the path within it."""
    scheme = scheme_of(path)
    if scheme == "file":
        return fs.LocalFileSystem(), absolute(path)
    if setting := beyond_arrow(path, writing):
        raise Unreachable(
            f"{path}: only Spark's own S3 client can follow {setting}, and this command has none. "
            "Run it through Spark, or leave that to the bucket's defaults and the AWS_* variables."
        )
    try:
        if is_s3(path):
            within = absolute(path).partition("://")[2]
            return fs.S3FileSystem(**s3_options(within.partition("/")[0])), within
        return fs.FileSystem.from_uri(absolute(path))
    except (OSError, ValueError) as error:
        raise Unreachable(f"{path}: cannot open this location ({error}).") from error


def read_bytes(filesystem: fs.FileSystem, path: str) -> bytes:
    with filesystem.open_input_stream(path) as stream:
        return bytes(stream.read())


def beyond_arrow(path: str, writing: bool) -> str | None:
    """The setting of Spark's that pyarrow could not honour in reading or writing a path, if any."""
    if not is_s3(path):
        return None
    setting = _s3_settings(path.partition("://")[2].partition("/")[0])
    if setting("assumed.role.arn") and setting("access.key"):  # pyarrow takes one or the other
        return "fs.s3a.assumed.role.arn together with fs.s3a.access.key"
    for key in _ENCRYPTION:
        # S3 decrypts for any reader, unless the key is the customer's own.
        if (method := setting(key)) and (writing or method.upper().startswith(("SSE-C", "CSE"))):
            return f"fs.s3a.{key}"
    return "fs.s3a.acl.default" if writing and setting("acl.default") else None


def _s3_settings(bucket: str) -> Callable[[str], str | None]:
    hadoop = _hadoop_settings()
    return lambda key: hadoop(f"fs.s3a.bucket.{bucket}.{key}") or hadoop(f"fs.s3a.{key}") or None


def s3_options(bucket: str) -> dict[str, Any]:
    """What Spark's fs.s3a.* settings say, in pyarrow's words. AWS_* variables do the rest."""
    setting = _s3_settings(bucket)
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
        "role_arn": setting("assumed.role.arn"),
        "session_name": setting("assumed.role.arn") and setting("assumed.role.session.name"),
        "external_id": setting("assumed.role.arn") and setting("assumed.role.external.id"),
    }
    return {key: value for key, value in options.items() if value}


def s3_endpoint_variable() -> str | None:
    return os.environ.get("AWS_ENDPOINT_URL_S3") or os.environ.get("AWS_ENDPOINT_URL")


def _hadoop_settings() -> Callable[[str], str | None]:
    spark = running_session()
    if spark is None:
        defaults = spark_defaults()
        return lambda key: defaults.get(f"spark.hadoop.{key}")
    if is_remote(spark):
        return lambda key: setting_of(spark, key) or setting_of(spark, f"spark.hadoop.{key}")
    return spark._jsparkSession.sessionState().newHadoopConf().get
