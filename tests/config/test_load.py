from pathlib import Path

import pytest

from evallib import ConfigError
from evallib.config.load import check_config, parse_settings
from evallib.inputs.config_file import load_config

BASE = """\
name: screen
input: {path: rows}
label: {column: y}
models:
  m: {score: s, threshold: 0.3}
cohorts: [school, [district, school, class]]
"""


@pytest.fixture
def load(tmp_path):
    def run(text="", *overrides, encoding="utf-8"):
        (tmp_path / "c.yaml").write_text(BASE + text, encoding=encoding)
        return load_config(str(tmp_path / "c.yaml"), overrides)

    return run


def test_parents_are_added_before_their_children(load):
    assert ["/".join(level) for level in load().levels] == [
        "",
        "school",
        "district",
        "district/school",
        "district/school/class",
    ]


@pytest.mark.parametrize("value", ["042", "NO", "1.50", "2026-01-01", "on", "1e3", "北区"])
@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_text_stays_as_written(load, value, encoding):
    config = load(f"fairness: {{reference: {{school: {value}}}}}", encoding=encoding)
    assert config.fairness.reference == {"school": value}


def test_overrides(load):
    gates = "gates: [{metric: recall, min: 0.5}]"
    config = load(gates, "models.m.threshold={top: 5%}", "gates.0.min=1e-1", "auc.max_error=0")
    assert (config.models["m"].rule.top, config.gates[0].min, config.auc.max_error) == (
        "5%",
        0.1,
        0,
    )


@pytest.mark.parametrize(
    ("text", "override", "message"),
    [
        ("cohort: [a]", "name=x", "unknown key 'cohort'. Did you mean 'cohorts'"),
        ("", "models.m.treshold=1", "models.m: unknown key 'treshold'. Did you mean 'threshold'"),
        (
            "",
            "models.m.threshold=high",
            "models.m.threshold: should be a valid number; found 'high'",
        ),
        ("", "models.m.threshold={top: 0.05}", "neither a count such as 500 nor a percentage"),
        ("", "models.m.prediction=p", "Remove the threshold"),
        ("", "name=", "name: this setting is required"),
        ("", "cohorts=[[a, a]]", "names a dimension twice"),
        ("", "cohorts=[a, A]", "cannot be told apart"),
        ("", "fairness.metrics=[recal]", "Did you mean 'recall'"),
        ("", "fairness.reference.scool=a", "Did you mean 'school'"),
        ("", "compare=[[m, n]]", "compare: 'n' is not a model"),
        ("", "gates=[{metric: recall}]", "either a verdict, or min"),
        ("", "gates=[{metric: recall, min: 80}]", "never above 1"),
        ("", "gates=[{metric: recall, level: schol, min: 0.5}]", "gates.0.level.*'school'"),
        ("", "gates=[{metric: recall, verdict: worse}]", "overall has no reference"),
        ("", "gates=[{metric: f1, level: school, verdict: worse}]", "not a metric with verdicts"),
        ("", "gates=[{metric: selection_rate, level: school, verdict: worse}]", "Use differs"),
        ("", "gates=[{metric: brier, max: 0.1}]", "no model here can have brier"),
        ("", "nonsense", "write key=value"),
        ("", "name.deeper=1", "has no place name.deeper"),
        ("name: twice", "name=x", "line 7: the key 'name' is given twice"),
        ("auc:\n\tmax_error: 0", "name=x", "line 8.*plain spaces, not tabs"),
    ],
)
def test_a_wrong_config_says_where_and_what(load, text, override, message):
    with pytest.raises(ConfigError, match=message):
        load(text, override)


def test_a_missing_file_is_named():
    with pytest.raises(ConfigError, match=r"absent\.yaml: there is no config file"):
        load_config("absent.yaml")


@pytest.mark.parametrize(
    "path", sorted((Path(__file__).parents[2] / "conf").glob("*.yaml")), ids=str
)
def test_the_example_configs_are_valid(path):
    assert load_config(str(path)).output


@pytest.mark.parametrize(
    "text",
    [
        "cohorts: " + "[" * 5000 + "]" * 5000,
        "cohorts: &a [*a]",
        "a0: &a0 {k: v}\n"
        + "".join(f"a{x + 1}: &a{x + 1} {{<<: [*a{x}, *a{x}]}}\n" for x in range(60)),
        "a0: &a0 [v]\n"
        + "".join(f"a{x + 1}: &a{x + 1} [*a{x}]\n" for x in range(2000))
        + "name: *a2000",
    ],
    ids=["deep", "circular", "doubling", "deep by aliases"],
)
def test_yaml_that_would_never_end_is_refused(text):
    with pytest.raises(ConfigError, match=r"^a\.yaml, line \d+: settings may nest 20 deep"):
        check_config(parse_settings(text.encode(), "a.yaml"), "a.yaml")
