import subprocess
import sys


def test_the_statistics_import_no_spark():
    code = """
import importlib, pkgutil, sys, evallib.stats
for module in pkgutil.iter_modules(evallib.stats.__path__):
    importlib.import_module(f"evallib.stats.{module.name}")
print([name for name in sys.modules if name.startswith("pyspark")])
"""
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "[]"
