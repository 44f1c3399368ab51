"""For whom does this classifier fail, and how sure are we?"""

from typing import TYPE_CHECKING, Any

from evallib.errors import ConfigError, EvallibError, InputError

if TYPE_CHECKING:
    from evallib.api import evaluate
    from evallib.api.result import Result

__version__ = "0.1.0"
__all__ = ["ConfigError", "EvallibError", "InputError", "Result", "evaluate"]


def __getattr__(name: str) -> Any:
    # Imported on first use: workers and the commands that need no Spark start faster.
    if name in ("evaluate", "Result"):
        from evallib import api

        return getattr(api, name)
    raise AttributeError(f"module 'evallib' has no attribute {name!r}")
