"""Reading a config from wherever it is stored."""

from collections.abc import Sequence

from evallib.config import Config
from evallib.config.load import parse_config
from evallib.engine.storage import locate
from evallib.errors import ConfigError


def load_config(path: str, overrides: Sequence[str] = ()) -> Config:
    filesystem, file = locate(path)
    try:
        with filesystem.open_input_stream(file) as stream:
            return parse_config(stream.read(), path, overrides)
    except OSError as error:
        raise ConfigError(
            f"{path}: there is no config file to read here. Check the path, "
            "or draft a config with `evallib init INPUT`."
        ) from error
