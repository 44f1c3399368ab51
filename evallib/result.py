"""What `evaluate` returns."""

import os
from collections.abc import Mapping
from pathlib import Path
from typing import TYPE_CHECKING

import pyarrow as pa

from evallib import job
from evallib.evaluation import Evaluation
from evallib.gates import GateResult
from evallib.tables import TABLES
from evallib.terminal import summary

if TYPE_CHECKING:
    from pyspark.sql import DataFrame


class Result:
    """Each result table is an attribute, such as `.cohort_metrics`, built when first used."""

    def __init__(self, evaluation: Evaluation) -> None:
        self._evaluation = evaluation

    def __getattr__(self, name: str) -> "DataFrame":
        if name not in TABLES:
            raise AttributeError(f"A result has no {name!r}. Its tables are {', '.join(TABLES)}.")
        frame = self._evaluation.frame(name)
        setattr(self, name, frame)
        return frame

    def __dir__(self) -> list[str]:
        return [*super().__dir__(), *self._evaluation.table_names]

    def __str__(self) -> str:
        return summary(self._evaluation)

    def _repr_html_(self) -> str:
        from evallib.report.page import framed

        return framed(self.report())

    def report(self, owner: Mapping[str, object] | None = None) -> str:
        """The HTML report, for everyone or for an owner such as `{"school": "North"}`."""
        from evallib.report.page import render
        from evallib.report.past import Past
        from evallib.report.source import Run

        config = self._evaluation.config
        run = Run.in_memory(self._evaluation, job.open_output(config) if config.output else None)
        return render(Past(run), {name: str(value) for name, value in (owner or {}).items()})

    def save_report(
        self, path: str | os.PathLike[str], owner: Mapping[str, object] | None = None
    ) -> str:
        """Write `report(owner)` to a local file, and return its path."""
        from evallib.report.publish import save

        return save(self.report(owner), Path(path))

    def arrow(self, table: str) -> pa.Table:
        """A table on the driver, without a trip through Spark. `.to_pandas()` works on it."""
        return self._evaluation.arrow(table)

    @property
    def thresholds(self) -> dict[str, float | None]:
        """Each scoring model's threshold, whether given or chosen by a rule."""
        models = self._evaluation.config.models
        return {
            name: value for name, value in self._evaluation.thresholds.items() if models[name].score
        }

    @property
    def gates(self) -> list[GateResult]:
        return self._evaluation.gates

    @property
    def passed(self) -> bool:
        """False where the job would exit with 3."""
        return not any(gate.fails_run for gate in self.gates)

    def close(self) -> None:
        """Free what the executors hold for the tables with many rows per cohort."""
        self._evaluation.close()
