"""`runs`: the record of one run."""

import json
from collections.abc import Iterator
from dataclasses import asdict
from datetime import datetime, timezone
from functools import partial

import pyarrow as pa

from evallib import __version__
from evallib.stats.audit import REASONS
from evallib.tables.columns import COUNT, DATE, MOMENT, TEXT, Column
from evallib.tables.declaration import Need, Table, Values
from evallib.tables.evidence import Evidence
from evallib.tables.gates import check_gates

FORMAT_VERSION = 1
_json = partial(json.dumps, ensure_ascii=False)


def _run(run: Evidence) -> Iterator[Values]:
    audit, window, gates = run.audit, run.window, check_gates(run)
    failed = [str(gate) for gate in gates if gate.fails_run]
    thresholds = {
        model.model: {
            "threshold": run.threshold(name),
            "rule": str(model.rule) if model.rule else None,
        }
        for name, model in run.config.classifiers.items()
        if model.score
    }
    yield {
        "status": "gate_failed" if failed else "succeeded",
        "started_at": run.started_at,
        "finished_at": datetime.now(timezone.utc),
        "rows_read": audit.read,
        "rows_evaluated": audit.evaluated,
        "rows_excluded": audit.read - audit.evaluated,
        **{f"excluded_{reason}": audit.excluded[reason] for reason in REASONS},
        "window_start": window and window.start,
        "window_end": window and window.end,
        "input_version": run.reading.version,
        "engine": run.reading.engine,
        "reader": run.reading.reader,
        "passes": _json(run.reading.passes),
        "config": run.config.model_dump_json(),
        "dimensions": _json(run.layout.dimensions),
        "thresholds": _json(thresholds),
        "gates": _json([asdict(gate) for gate in gates]),
        "gates_failed": "\n".join(failed) or None,
        "notes": _json([*run.alarms(), *run.notes()]),
        "table_rows": _json({name: rows.count for name, rows in run.tables.items()}),
        "evallib_version": __version__,
        "format_version": FORMAT_VERSION,
    }


RUNS = Table(
    "runs",
    "One row for each run: what it read, what it left out, and how its gates fared.",
    "run",
    [
        Column("status", "succeeded or gate_failed. A run that stops writes no row.", TEXT),
        Column("started_at", "When the run started.", MOMENT),
        Column("finished_at", "When its tables were ready.", MOMENT),
        Column("rows_read", "Rows in the window that pass input.where.", COUNT),
        Column(
            "rows_evaluated", "Rows that a model scored, with a label if the run has any.", COUNT
        ),
        Column("rows_excluded", "Rows read but not evaluated.", COUNT),
        *(
            Column(f"excluded_{x}", f"Rows whose first reason to be excluded is {x}.", COUNT)
            for x in REASONS
        ),
        Column("window_start", "The first day evaluated. NULL without input.date_column.", DATE),
        Column("window_end", "The last day evaluated.", DATE),
        Column("input_version", "The snapshot, version or file listing that was read.", TEXT),
        Column("engine", "Where the tasks ran: spark, or local for one machine's threads.", TEXT),
        Column("reader", "How the input was read, and why.", TEXT),
        Column("passes", "The purpose of each pass over the input, as a JSON list.", TEXT),
        Column("config", "The whole config, defaults included, as JSON.", TEXT),
        Column("dimensions", "Each dimension's column in the cohort tables, as JSON.", TEXT),
        Column("thresholds", "Each model's threshold, and the rule that chose it, as JSON.", TEXT),
        Column("gates", "Each gate's result for each model, as JSON.", TEXT),
        Column("gates_failed", "The gates that failed or could not be evaluated, in words.", TEXT),
        Column("notes", "What the run noticed about its input, as a JSON list.", TEXT),
        Column("table_rows", "How many rows the run has in each other table, as JSON.", TEXT),
        Column("evallib_version", "The release that wrote the run.", TEXT),
        Column("format_version", "The version of the tables' layout.", pa.int32()),
    ],
    _run,
    needs=[Need.EVERY_TABLE],
)
