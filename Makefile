PYTHON ?= python3
VENV ?= .venv
# The versions that `make dist` ships. For a Spark 3.5 cluster: conf/constraints-spark35.txt
PINS ?= conf/constraints.txt
TWO_AT_ONCE = --numprocesses 2 --dist loadfile
BENCHMARKS = sources features search classes wide sweeps cold interfaces scale
# Spark 4.0 lies between the other two, so it gets only the tests that lean hardest on Spark.
TESTS_spark40 = tests/released tests/cluster/test_to_spark.py tests/test_api.py \
	tests/counting/test_shuffle.py $(patsubst %,tests/inputs/test_%.py,plain_scans types ways_of_reading)
TESTS_spark35 = tests/counting tests/inputs tests/released tests/cluster/test_to_spark.py \
	tests/tables tests/classes tests/shapes tests/sql/test_query.py \
	$(filter-out %notebook.py,$(wildcard tests/test_*.py))

# With the default shell, macOS's make looks for commands on the PATH that it started with.
SHELL := bash
export PATH := $(abspath $(VENV))/bin:$(PATH)

.PHONY: install demo demo-grades test test-slow test-spark35 test-spark40 test-superset lint docs
.PHONY: dist bench $(addprefix bench-,$(BENCHMARKS)) simulate

install: $(VENV)/installed

# evallib and PySpark, which is all that the demo needs.
$(VENV)/runnable: pyproject.toml conf/constraints.txt conf/launchers/spark-submit
	$(PYTHON) -m venv $(VENV)
	$(VENV)/bin/python -m pip install --quiet --constraint conf/constraints.txt --editable '.[spark]'
	install conf/launchers/spark-submit $(VENV)/bin/spark-submit
	touch $@

$(VENV)/installed: $(VENV)/runnable
	$(VENV)/bin/python -m pip install --quiet --no-compile --constraint conf/constraints.txt --editable '.[dev]'
	touch $@

demo: $(VENV)/runnable
	python -m evallib.cli.demo lake/predictions
	evallib run conf/demo.yaml --date 2026-02-01..2026-04-26 --every 28 --set privacy.release=true

demo-grades: $(VENV)/runnable
	python -m evallib.cli.demo lake/grades --grades
	evallib run conf/demo-grades.yaml --date 2026-03-29..2026-04-26 --every 28 --set privacy.release=true

test: install
	pytest $(TWO_AT_ONCE) -m 'not slow'

test-slow: install
	pytest $(TWO_AT_ONCE) -m slow

# The core tests on Spark 3.5 with the oldest versions that evallib allows, and on Spark 4.0.
test-spark35 test-spark40: test-%: .venv-%/installed
	.venv-$*/bin/python -m pytest $(TWO_AT_ONCE) -m 'not slow' -k 'not threads' $(TESTS_$*)

.venv-%/installed: pyproject.toml conf/constraints-%.txt
	$(PYTHON) -m venv $(@D)
	$(@D)/bin/python -m pip install --quiet --no-compile --requirement conf/constraints-$*.txt --editable .
	touch $@

# Imports the dashboard into a real Superset, and retakes docs/images/superset.png.
test-superset: install .venv-superset/installed
	EVALLIB_SUPERSET=.venv-superset/bin/superset EVALLIB_SCREENSHOT=docs/images/superset.png \
		pytest tests/superset

.venv-superset/installed: conf/constraints-superset.txt
	$(PYTHON) -m venv $(@D)
	$(@D)/bin/python -m pip install --quiet --requirement $<
	touch $@

lint: install
	ruff check .
	ruff format --check .
	mypy
	lint-imports --no-logo

docs: install
	python docs/make_tables.py > docs/tables.md

# A wheel, and an archive for `spark-submit --archives`: evallib and its dependencies, no PySpark.
dist:
	rm -rf build dist
	$(PYTHON) -m venv build/tools
	build/tools/bin/python -m pip wheel --quiet --no-deps --wheel-dir dist .
	build/tools/bin/python -m pip install --quiet --constraint $(PINS) \
		--target dist/environment/packages dist/evallib-*.whl
	sed "s/@VERSION@/$$(build/tools/bin/python -c 'import sys; print("%d.%d" % sys.version_info[:2])')/" \
		conf/launchers/python > dist/environment/python
	chmod +x dist/environment/python
	tar -czf dist/evallib.tar.gz -C dist/environment python packages

bench: install
	python -m benchmarks.standard

$(addprefix bench-,$(BENCHMARKS)): bench-%: install
	python -m benchmarks.$*

simulate: install
	python -m benchmarks.whole_runs
	python -m benchmarks.drift
	python -m benchmarks.single_tests
	python -m benchmarks.intervals
