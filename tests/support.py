"""Made-up predictions, and short ways to evaluate them."""

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import yaml
from scipy.special import expit, softmax


def predictions(rows=2000, seed=0, schools=4, prevalence=0.2):
    rng = np.random.default_rng(seed)
    label = rng.random(rows) < prevalence
    return pd.DataFrame(
        {
            "school": np.char.add("s", rng.integers(0, schools, rows).astype(str)),
            "sex": rng.choice(["F", "M"], rows),
            "y": label.astype(int),
            "s": expit(rng.normal(-1, 1, rows) + 1.5 * label),
        }
    )


CLASSES = ["medium", "urgent", "low"]  # not in alphabetical order
BY_CLASS = {"classes": CLASSES, "scores": {x: f"p_{x}" for x in CLASSES}, "probability": True}


def graded(rows=3000, seed=0, schools=4, slip=0.0):
    """Three classes. With `slip`, the school s1's urgent rows look more like medium ones."""
    rng, frame = np.random.default_rng(seed), predictions(rows, seed, schools)[["school", "sex"]]
    label = np.random.default_rng([seed, 1]).choice(3, rows, p=[0.3, 0.2, 0.5])
    logits = rng.normal(size=(rows, 3)) + 2 * np.eye(3)[label]
    logits[:, 0] += slip * ((frame.school == "s1") & (label == 1))
    scores = dict(zip(BY_CLASS["scores"].values(), softmax(logits, axis=1).T, strict=True))
    nurse = np.where(rng.random(rows) < 0.6, label, rng.integers(0, 3, rows))
    return frame.assign(y=np.take(CLASSES, label), nurse=np.take(CLASSES, nurse), **scores)


def write_parquet(frame, folder, files=1):
    folder.mkdir(parents=True, exist_ok=True)
    table = pa.Table.from_pandas(frame, preserve_index=False)
    step = -(-len(table) // files) or 1
    for index in range(files):
        part = table.slice(index * step, step)
        pq.write_table(part, folder / f"{index}.parquet", row_group_size=max(step // 3, 1))
    return str(folder)


def write_config(folder, **settings):
    """A config for `predictions` in `folder/input`, with its output in `folder/output`."""
    defaults = {
        "name": "screen",
        "input": {"path": str(folder / "input")},
        "label": {"column": "y"},
        "models": {"m": {"score": "s", "threshold": 0.4}},
        "cohorts": ["school", ["school", "sex"]],
        "output": {"path": str(folder / "output")},
    }
    path = folder / "config.yaml"
    path.write_text(yaml.safe_dump(defaults | settings, allow_unicode=True), encoding="utf-8")
    return str(path)


def by_name(result, table="cohort_metrics", **equal):
    """A table's rows as dictionaries by cohort name, keeping those with the given values."""
    rows = result.arrow(table).to_pylist()
    return {r["cohort_name"]: r for r in rows if all(r[k] == v for k, v in equal.items())}


def cohort_name(cohort):
    return ", ".join(f"{name}={value}" for name, value in cohort.items()) or "overall"


def assert_checks(result, checks):
    """Each check is a cohort, a metric, its value (None if undefined) and a tolerance."""
    rows = by_name(result)
    assert checks
    for check in checks:
        row, metric = rows[cohort_name(check["cohort"])], check["metric"]
        if check["value"] is None:
            assert row[metric] is None, check
            assert metric in row["undefined"], check
        else:
            assert abs(row[metric] - check["value"]) <= check["tolerance"] + 1e-15, check
