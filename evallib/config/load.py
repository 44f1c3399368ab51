"""From YAML text and `--set` overrides to a checked config."""

from collections.abc import Sequence
from itertools import chain
from math import inf
from typing import Any, ClassVar

import yaml
from pydantic import ValidationError

from evallib.config.root import Config
from evallib.errors import ConfigError

_MOST_DEPTH, _MOST_VALUES = 20, 100_000


class _TextLoader(yaml.SafeLoader):
    """Leaves scalars as text, for each setting to type. YAML would read 042 as 34, NO as false."""

    yaml_implicit_resolvers: ClassVar = {  # type: ignore[misc]
        first: [(tag, pattern) for tag, pattern in resolvers if tag.endswith((":null", ":merge"))]
        for first, resolvers in yaml.SafeLoader.yaml_implicit_resolvers.items()
    }

    def __init__(self, text: bytes | str) -> None:
        super().__init__(text)
        self._depth = 0
        self._sizes: dict[int, float] = {}

    def compose_node(self, parent: Any, index: Any) -> Any:
        """Refuse what would overflow the stack, or fill the memory through its aliases."""
        mark, self._depth = self.peek_event().start_mark, self._depth + 1
        node = super().compose_node(parent, index) if self._depth <= _MOST_DEPTH else None
        self._depth -= 1
        if node and id(node) not in self._sizes:
            inner = node.value if isinstance(node, yaml.CollectionNode) else ()
            inner = chain(*inner) if isinstance(node, yaml.MappingNode) else inner
            # A node without an end is still being read, so it is an alias of what holds it.
            self._sizes[id(node)] = (
                1 + sum(self._sizes[id(x)] for x in inner) if node.end_mark else inf
            )
        if not node or self._sizes[id(node)] > _MOST_VALUES:
            raise ConfigError(
                f"line {mark.line + 1}: settings may nest {_MOST_DEPTH} deep, and hold "
                f"{_MOST_VALUES:,} values in all. Check the brackets and aliases."
            )
        return node

    def construct_mapping(self, node: yaml.MappingNode, deep: bool = False) -> dict[Any, Any]:
        keys = [key.value for key, _ in node.value]
        for index, (key, _) in enumerate(node.value):
            if key.value in keys[:index]:
                raise yaml.MarkedYAMLError(
                    problem=f"the key {key.value!r} is given twice", problem_mark=key.start_mark
                )
        return super().construct_mapping(node, deep)


def parse_settings(text: bytes, origin: str, overrides: Sequence[str] = ()) -> dict[str, Any]:
    """`origin` names the file in messages. Each override is a `key=value` of `--set`."""
    settings = _parse(text, origin)
    if not isinstance(settings, dict):
        raise ConfigError(f"{origin}: expected settings such as `name: ...`, one on each line.")
    for override in overrides:
        _override(settings, override)
    return settings


def check_config(settings: dict[str, Any], origin: str) -> Config:
    try:
        return Config.model_validate(settings)
    except ValidationError as error:
        raise ConfigError(f"{origin}, {_explain(error.errors()[0])}") from None


def _parse(text: bytes | str, origin: str) -> Any:
    try:
        return yaml.load(text, _TextLoader)
    except ConfigError as error:
        raise ConfigError(f"{origin}, {error}") from None
    except yaml.MarkedYAMLError as error:
        line = f", line {error.problem_mark.line + 1}" if error.problem_mark else ""
        raise ConfigError(
            f"{origin}{line}: {error.problem}. Use plain spaces, not tabs or no-break spaces, "
            "remove anything that is not YAML, and quote text that holds a colon or brackets."
        ) from None
    except yaml.YAMLError:
        raise ConfigError(f"{origin}: this is not UTF-8 text. Save it as UTF-8.") from None


def _override(settings: dict[str, Any], override: str) -> None:
    key, equals, value = override.partition("=")
    if not equals:
        raise ConfigError(f"--set {override}: write key=value, as in --set input.path=lake/new.")
    *parents, last = key.strip().split(".")
    holder: Any = settings
    try:
        for part in parents:
            if isinstance(holder, dict) and holder.get(part) is None:
                holder[part] = {}
            holder = holder[int(part) if isinstance(holder, list) else part]
        holder[int(last) if isinstance(holder, list) else last] = _parse(value, f"--set {key}")
    except ConfigError:
        raise
    except (IndexError, TypeError, ValueError):
        raise ConfigError(
            f"--set {override}: the config has no place {key}. Set {key.split('.')[0]} as a whole."
        ) from None


def _explain(error: Any) -> str:
    where = ".".join(str(part) for part in error["loc"] if not str(part).startswith(("(", "[")))
    if error["type"] == "value_error":
        problem = str(error["ctx"]["error"])
    elif error["type"] == "missing":
        problem = "this setting is required. Add it."
    elif error["type"] in ("model_type", "dict_type"):
        problem = f"expected keys with values, not {error['input']!r}."
    else:
        expected = error["msg"].replace("Input should", "should").replace("valid tuple", "list")
        problem = f"{expected.partition(', unable')[0]}; found {error['input']!r}."
    return f"{where}: {problem}" if where else problem


def revised(config: Config, **settings: Any) -> Config:
    """The config with what its input has settled, checked again."""
    given = {key: getattr(config, key) for key in Config.model_fields}
    return check_config(given | settings, "With what the input holds")
