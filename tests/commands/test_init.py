import subprocess
import sys

import pandas as pd
import pyarrow.parquet as pq
import pytest

from evallib.cli import main
from evallib.cli.demo import screen
from evallib.inputs.config_file import load_config
from tests.support import predictions


@pytest.fixture
def init(tmp_path, capsys, monkeypatch):
    """Drafts `config.yaml`, and gives its text."""
    monkeypatch.chdir(tmp_path)

    def run(*arguments):
        assert main(["init", *arguments]) == 0
        text = capsys.readouterr().out
        (tmp_path / "config.yaml").write_text(text, encoding="utf-8")
        return text

    return run


@pytest.mark.parametrize("name", ["screen.parquet", "screen.csv"])
def test_a_clear_draft_passes_the_check(spark, init, name):
    table = screen(4000)
    if name.endswith("csv"):
        rows = table.to_pandas().to_csv(sep=";", decimal=",", index=False)
        with open(name, "w") as file:
            file.write(f"Screening results\n\n{rows}")
    else:
        pq.write_table(table, name)
    text = init(name)
    config = load_config("config.yaml")
    assert config.label.column == "diabetic"
    assert {name: (x.score, x.prediction, x.threshold) for name, x in config.models.items()} == {
        "risk_v1": ("risk_v1", None, None),
        "risk": ("risk", None, None),
        "nurse_flag": (None, "nurse_flag", None),
    }
    assert set(config.cohort_dimensions) == {"school", "class", "age", "sex", "ethnicity"}
    assert "# date_column: screened_on" in text
    assert "# entity: pupil_id" in text
    assert main(["check", "config.yaml"]) == 0


def test_a_positive_class_is_left_to_the_user(spark, init, capsys):
    frame = predictions()
    frame.assign(y=frame.y.map({0: "healthy", 1: "diabetic"})).to_csv("a.csv", index=False)
    assert "FILL IN: the class to find, one of diabetic, healthy" in init("a.csv")
    assert main(["check", "config.yaml"]) == 2
    assert "label.positive" in capsys.readouterr().err
    assert main(["check", "config.yaml", "--set", "label.positive=diabetic"]) == 0


def test_two_possible_labels_are_left_to_the_user(init, capsys):
    frame = predictions().rename(columns={"y": "diabetic"})
    frame.assign(obese=1 - frame.diabetic).to_parquet("a.parquet")
    assert "perhaps one of diabetic, obese" in init("a.parquet")
    assert main(["check", "config.yaml"]) == 2
    assert "label.column" in capsys.readouterr().err


def test_awkward_names_stay_themselves(spark, init):
    names = {"school": "学校: #1\n`x`", "sex": "null", "s": "risk.v2 [new]", "y": "true label"}
    predictions().rename(columns=names).to_parquet("my *data*.parquet")
    init("my *data*.parquet")
    config = load_config("config.yaml")
    assert config.cohort_dimensions == (names["school"], "null")
    assert (config.label.column, list(config.models)) == (names["y"], [names["s"]])
    assert main(["check", "config.yaml"]) == 0


def test_a_table_with_vectors_and_structs(spark, init):
    from pyspark.ml.functions import array_to_vector

    frame = spark.range(100).selectExpr(
        "id % 2 label", "named_struct('ward', id % 3) home", "array(1 - id / 100, id / 100) p"
    )
    frame.withColumn("p", array_to_vector("p")).createOrReplaceTempView("drafted")
    init("--table", "drafted")
    config = load_config("config.yaml")
    assert (list(config.models), config.cohort_dimensions) == (["p"], ("home.ward",))
    assert main(["check", "config.yaml"]) == 0


def test_settings_for_reading_are_kept(init):
    pd.DataFrame({"y": [0, 1], "risk": [0.1, 0.2]}).to_csv("a.txt", sep="^", index=False)
    init("a.txt", "--set", "input.separator=^")
    assert load_config("config.yaml").input.separator == "^"


def test_files_need_no_spark(tmp_path):
    predictions().to_csv(tmp_path / "a.csv")
    code = "import sys; from evallib.cli import main; main(); assert 'pyspark' not in sys.modules"
    done = subprocess.run(
        [sys.executable, "-c", code, "init", tmp_path / "a.csv"], capture_output=True, text=True
    )
    assert (done.returncode, done.stderr) == (0, "")
    assert "score: s " in done.stdout


def test_an_input_without_rows_is_refused(tmp_path, capsys):
    (tmp_path / "a.csv").write_text("y,s\n")
    assert main(["init", str(tmp_path / "a.csv")]) == 2
    assert "no rows" in capsys.readouterr().err


def test_an_id_that_repeats_becomes_the_entity(spark, init, capsys):
    rows = predictions(600).rename(columns={"s": "score"})
    rows = rows.assign(row_id=range(600), school_id=rows.index % 40, pupil_id=rows.index % 500)
    rows.to_csv("once.csv", columns=["y", "score", "row_id", "school_id"], index=False)
    init("once.csv")
    assert load_config("config.yaml").input.entity == ()
    rows.to_csv("twice.csv", index=False)
    init("twice.csv")
    assert load_config("config.yaml").input.entity == ("pupil_id",)
    assert main(["run", "config.yaml"]) == 2
    assert "Set input.repeats" in capsys.readouterr().err
