"""Publishing the result tables, and reading them back."""

from evallib.lake.base import Lake
from evallib.lake.opening import open_lake

__all__ = ["Lake", "open_lake"]
