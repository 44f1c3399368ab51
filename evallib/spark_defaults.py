"""Where Spark is installed and what its spark-defaults.conf says, without importing it."""

import os
import re
from importlib.util import find_spec
from pathlib import Path


def spark_home() -> Path:
    package = find_spec("pyspark")
    installed = Path(package.origin).parent if package and package.origin else Path(os.devnull)
    return Path(os.environ.get("SPARK_HOME") or installed)


def conf_dir() -> Path:
    return Path(os.environ.get("SPARK_CONF_DIR") or spark_home() / "conf")


def spark_defaults() -> dict[str, str]:
    file = conf_dir() / "spark-defaults.conf"
    text = file.read_text(encoding="utf-8") if file.exists() else ""
    return dict(re.findall(r"^[ \t]*(spark\.[^\s=:]+)[ \t=:]+(.*?)\s*$", text, re.MULTILINE))
