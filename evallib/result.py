"""What `evaluate` returns."""

from typing import TYPE_CHECKING

import pyarrow as pa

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
