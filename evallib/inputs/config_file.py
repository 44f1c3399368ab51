"""Reading a config from wherever it is stored."""

from collections.abc import Sequence
from typing import Any

from evallib.config import Config
from evallib.config.load import check_config, parse_settings
from evallib.engine.storage import locate, read_bytes
from evallib.errors import ConfigError


def load_config(path: str, overrides: Sequence[str] = ()) -> Config:
    return check_config(read_settings(path, overrides), path)


def read_settings(path: str, overrides: Sequence[str] = ()) -> dict[str, Any]:
    filesystem, file = locate(path)
    try:
        return parse_settings(read_bytes(filesystem, file), path, overrides)
    except OSError as error:
        raise ConfigError(
            f"{path}: there is no config file to read here. Check the path, "
            "or draft a config with `evallib init INPUT`."
        ) from error
