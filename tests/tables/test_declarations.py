"""What follows from a table's one declaration, and from a metric's one entry."""

import json
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from evallib.stats.catalogue import CATALOGUE
from evallib.stats.counts import Cells
from evallib.stats.rates import Tally
from evallib.tables import TABLES, dimension_columns
from tests.support import predictions

DOCS = Path(__file__).parents[2] / "docs"


def test_the_reference_page_is_up_to_date():
    page = subprocess.check_output([sys.executable, "-X", "utf8", DOCS / "make_tables.py"])
    assert page == (DOCS / "tables.md").read_bytes(), "Run make docs."


@pytest.mark.parametrize("table", TABLES.values(), ids=TABLES)
def test_a_table_has_distinct_commented_columns_and_follows_those_it_needs(table):
    schema, order = table.schema({"school": "school"}), list(TABLES.values())
    assert len(set(schema.names)) == len(schema)
    assert all(field.metadata[b"comment"].endswith((b".", b"?")) for field in schema)
    assert all(order.index(x) < order.index(table) for x in table.needs if x in order)


def test_rows_with_other_columns_than_those_declared_are_refused():
    table = TABLES["cohort_curves"]
    values = {column.name: np.zeros(2) for column in table.columns} | {"model": "m"}
    assert len(table.compact(values)) == 2
    values["fnn"] = values.pop("fn")
    with pytest.raises(KeyError, match="fnn"):
        table.compact(values)


def test_a_misspelt_cell_is_an_error_and_not_zero():
    cells = Cells(*[Tally(np.ones(1))] * 6)
    assert cells.rate(["tp"], ["fn"]).value == [0.5]
    with pytest.raises(AttributeError, match="fnn"):
        cells.rate(["tp"], ["fnn"])


@pytest.mark.parametrize(
    ("dimensions", "held", "columns"),
    [
        (["school", "previous_status"], {}, ["school", "previous_status"]),
        (["Recall", "cohort_Recall"], {}, ["cohort_cohort_Recall", "cohort_Recall"]),
        (["site"], {"site": "cohort_site"}, ["cohort_site"]),
        (["margin"], {"margin": "margin", "sex": "sex"}, ["margin", "sex"]),
    ],
)
def test_a_held_dimension_keeps_its_column_and_a_new_one_avoids_others(dimensions, held, columns):
    assert list(dimension_columns(dimensions, held).values()) == columns


def test_a_result_column_gives_way_to_a_held_dimension():
    schema = TABLES["cohort_comparisons"].schema({"margin": "margin"})
    assert (schema.field("margin").type, schema.field("result_margin").type) == ("string", "double")


def test_a_run_records_the_dimensions_of_earlier_runs(evaluate, tmp_path):
    for day, cohorts in (("2026-03-01", ["school"]), ("2026-03-02", ["sex"])):
        evaluate(predictions(), cohorts=cohorts, output={"path": str(tmp_path)}, date=day)
    latest = pd.read_parquet(tmp_path / "runs")["dimensions"].iloc[-1]
    assert json.loads(latest) == {"sex": "sex", "school": "school"}


@pytest.mark.parametrize("seed", range(3))
def test_every_metric_keeps_to_its_entry(evaluate, seed):
    frame = predictions(1500, seed, schools=150)
    rows = evaluate(frame, cohorts=["school"], probability=True).arrow("cohort_metrics").to_pandas()
    for name, metric in CATALOGUE.items():
        ends = [f"{name}_lo", name, f"{name}_hi"] if metric.interval else [name]
        known = rows[ends].dropna().to_numpy()
        assert len(known) > 20, name
        assert metric.range[0] <= known.min() <= known.max() <= metric.range[1] + 1e-12, name
        assert (np.diff(known) >= -1e-12).all(), name
        assert f"`{name}`" in (DOCS / "metrics.md").read_text(encoding="utf-8") or name == "auc_se"
