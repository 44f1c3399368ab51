"""Seeded prediction tables to time: the standard workloads and their variations."""

from dataclasses import dataclass
from datetime import date, timedelta
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.csv
import pyarrow.parquet as pq
from scipy.special import expit, softmax

LEVELS = (
    ("school",),
    ("school", "class"),
    ("sex",),
    ("ethnicity",),
    ("school", "sex"),
    ("school", "ethnicity"),
)
THRESHOLD = 0.3
LAST_DAY = date(2026, 3, 31)


@dataclass(frozen=True)
class Workload:
    """The defaults are the first of the standard workloads: 20M rows, 7 levels, 29,009 cohorts."""

    name: str = "standard"
    rows: int = 20_000_000
    files: int = 8
    schools: int = 1000
    levels: tuple[tuple[str, ...], ...] = LEVELS
    zipf: float | None = None
    """The exponent of Zipf's law for the schools' sizes. Without one they are lognormal."""
    largest_share: float = 0.0
    traits: int = 0
    models: int = 1
    by_class: bool = False
    """Whether the scores are one model's, for as many classes."""
    weighted: bool = False
    spelling: str = "short"
    unused_columns: int = 0
    format: str = "parquet"
    crowded: bool = False
    separate_labels: bool = False
    days: int = 0
    """If any, the files are spread over the folders of so many days, up to LAST_DAY."""
    max_error: float = 0.001

    @property
    def scores(self) -> list[str]:
        return ["risk", *(f"risk_{i}" for i in range(1, self.models))]

    @property
    def dimensions(self) -> list[str]:
        return list(dict.fromkeys(name for level in self.levels for name in level))

    def write(self, root: Path) -> Path:
        """Generate the files under `root` unless they are there, and return their folder."""
        folder = root / self.name
        if not (folder / "_DONE").exists():
            folder.mkdir(parents=True, exist_ok=True)
            for index in range(self.files):
                self._write_file(folder, index)
            (folder / "_DONE").touch()
        return folder

    def _write_file(self, folder: Path, index: int) -> None:
        table = self._draw(index)
        if self.separate_labels:
            labels = folder.with_name(f"{self.name}_labels")
            labels.mkdir(exist_ok=True)
            pq.write_table(table.select(["pupil", "diabetic"]), labels / f"{index}.parquet")
            table = table.drop_columns("diabetic")
        if self.days:
            folder /= f"day={LAST_DAY - timedelta(index % self.days)}"
            folder.mkdir(exist_ok=True)
        path = folder / f"part-{index:05}.{self.format}"
        if self.format == "csv":
            pyarrow.csv.write_csv(table, path, pyarrow.csv.WriteOptions(quoting_style="none"))
        else:
            pq.write_table(table, path)

    def _draw(self, index: int) -> pa.Table:
        rows = self.rows // self.files
        sizes = np.random.default_rng(0).lognormal(0, 1, self.schools)
        if self.zipf is not None:
            sizes = np.arange(1.0, self.schools + 1) ** -self.zipf
        shares = sizes / sizes.sum() * (1 - self.largest_share)
        shares[0] += self.largest_share
        rng = np.random.default_rng([1, index])
        diabetic = rng.random(rows) < 0.08
        columns = {
            "school": self._spell("school", rng.choice(self.schools, rows, p=shares)),
            "class": self._spell("class", rng.integers(0, 20, rows)),
            "sex": self._spell("sex", rng.integers(0, 2, rows)),
            "ethnicity": self._spell(
                "ethnicity", rng.choice(6, rows, p=[0.45, 0.2, 0.15, 0.1, 0.06, 0.04])
            ),
            "diabetic": diabetic.astype(np.int32),
        }
        for trait in range(self.traits):
            columns[f"trait_{trait}"] = self._spell("value", rng.integers(0, 3 + trait, rows))
        for name in self.scores:
            score = expit(rng.normal(-2.2, 1, rows) + 1.6 * diabetic)
            if self.crowded:
                score = np.where(rng.random(rows) < 0.98, 0.3 + (score - 0.3) * 1e-7, score)
            columns[name] = score
        if self.by_class:
            columns["diabetic"] = grade = rng.integers(0, self.models, rows, dtype=np.int32)
            logits = rng.normal(size=(self.models, rows)) + 1.6 * np.eye(self.models)[:, grade]
            columns |= zip(self.scores, softmax(logits, axis=0), strict=True)
        if self.weighted:
            columns["w"] = rng.uniform(0.5, 4, rows)
        if self.separate_labels:
            columns["pupil"] = index * rows + rng.permutation(rows)
        filler = pa.array(rng.integers(0, 4, rows, dtype=np.int32))
        return pa.table(columns | {f"unused_{i}": filler for i in range(self.unused_columns)})

    def _spell(self, kind: str, codes: np.ndarray) -> pa.Array:
        if self.spelling == "integer":
            return pa.array(codes)
        prefix = "the northern district's register of " * 2 if self.spelling == "long" else ""
        return pa.array([f"{prefix}{kind}_{i:04}" for i in range(codes.max() + 1)]).take(codes)


STANDARD = {
    "1,000 schools": Workload(),
    "1,000 schools by Zipf's law": Workload("zipf", zipf=0.8),
    "12 schools by Zipf's law": Workload("twelve", schools=12, zipf=0.8),
}
WARM_UP = Workload("warm_up", rows=1_200_000)
