"""`runs`: the record of one run."""

import json
from dataclasses import asdict
from datetime import datetime, timezone
from typing import TYPE_CHECKING, Any

import pyarrow as pa

from evallib import __version__
from evallib.inputs.ledger import REASONS
from evallib.tables import FORMAT_VERSION

if TYPE_CHECKING:
    from evallib.evaluation import Evaluation


def runs_table(run: "Evaluation", table_rows: dict[str, int]) -> pa.Table:
    ledger, window, moment = run.counted.ledger, run.window, pa.timestamp("us", "UTC")
    failed = [str(gate) for gate in run.gates if gate.fails_run]
    thresholds = {
        name: {"threshold": run.thresholds[name], "rule": str(model.rule) if model.rule else None}
        for name, model in run.config.models.items()
        if model.score
    }
    cells: dict[str, tuple[Any, pa.DataType]] = {
        "status": ("gate_failed" if failed else "succeeded", pa.string()),
        "started_at": (run.started_at, moment),
        "finished_at": (datetime.now(timezone.utc), moment),
        "rows_read": (ledger.read, pa.int64()),
        "rows_evaluated": (ledger.evaluated, pa.int64()),
        "rows_excluded": (ledger.read - ledger.evaluated, pa.int64()),
        **{f"excluded_{reason}": (ledger.excluded[reason], pa.int64()) for reason in REASONS},
        "window_start": (window and window.start, pa.date32()),
        "window_end": (window and window.end, pa.date32()),
        "input_version": (run.exchange.feed.version, pa.string()),
        "config": (run.config.model_dump_json(), pa.string()),
        "dimensions": (_json(run.layout.dimensions), pa.string()),
        "thresholds": (_json(thresholds), pa.string()),
        "gates": (_json([asdict(gate) for gate in run.gates]), pa.string()),
        "gates_failed": ("\n".join(failed) or None, pa.string()),
        "notes": (_json(run.notes), pa.string()),
        "table_rows": (_json(table_rows), pa.string()),
        "evallib_version": (__version__, pa.string()),
        "format_version": (FORMAT_VERSION, pa.int32()),
    }
    return pa.table({name: pa.array([value], kind) for name, (value, kind) in cells.items()})


def _json(value: Any) -> str:
    return json.dumps(value, ensure_ascii=False)
