import pandas as pd
import pytest

from tests.inputs.reading import read


@pytest.fixture
def join(spark, tmp_path, tuning):
    """The labels that rows with these keys get: 0, 1, or 2 for none."""

    def run(keys, outcomes, kind="parquet", source=None, extra=None, **label):
        rows = pd.DataFrame({"school": range(len(keys)), "Pupil": keys, "s": 0.5, "y": 7})
        rows.assign(**extra or {}).to_parquet(tmp_path / "rows.parquet")
        labels, path = pd.DataFrame(outcomes, columns=["pupil", "y"]), tmp_path / f"labels.{kind}"
        getattr(labels, f"to_{kind}")(path, index=False)
        label = {"column": "y", "path": str(path), "join_on": "pupil"} | label
        found, audit = read(
            spark, tmp_path / "rows.parquet", label=label, input=source or {}, tuning=tuning
        )
        assert audit.read == len(found)
        return [row[1] for row in found]

    return run
