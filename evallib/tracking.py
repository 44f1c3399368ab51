"""Logging a run to MLflow: its config, its overall metrics and its gates.

Many people can read a tracking server, so no cohort's figure goes there, unless the exact report
is asked for.
"""

import math
import re
import time
from collections.abc import Callable, Iterator
from typing import Any

from evallib import pipeline
from evallib.config import Config
from evallib.engine.progress import log
from evallib.errors import ConfigError, EvallibError
from evallib.stats.averages import AVERAGES
from evallib.stats.catalogue import CATALOGUE
from evallib.stats.counts import CONFUSION
from evallib.tables import TABLES
from evallib.tables.evidence import Evidence
from evallib.tables.gates import check_gates, table_of

_LOGGED = ("n", *CONFUSION, *CATALOGUE, "label_coverage", "threshold")
_LONGEST_NAME = 80
"""A key has up to two names and a metric, and MLflow takes 250 characters."""


def require_mlflow() -> Any:
    try:
        import mlflow
    except ModuleNotFoundError:
        raise ConfigError(
            "mlflow: this needs MLflow. Run `pip install 'evallib[mlflow]'`."
        ) from None
    return mlflow


def tracking(config: Config) -> Callable[[pipeline.Run], pipeline.Run]:
    """Check `output.mlflow` before any work, and give the step that logs each published run."""
    if not (wanted := config.output and config.output.mlflow):
        return lambda run: run
    _experiment(wanted.experiment)

    def track(run: pipeline.Run) -> pipeline.Run:
        try:
            log_run(run, wanted.experiment, wanted.report)
        except Exception as error:  # the results are written, and the exit code stands
            log.warning("output.mlflow: the run was not logged (%s).", type(error).__name__)
        return run

    return track


def log_run(run: pipeline.Run, experiment: str | None, report: bool) -> str:
    """Log to the active MLflow run, unless an experiment is named. Gives the run's id."""
    mlflow, known = require_mlflow(), run.evidence
    from mlflow.entities import Metric, RunTag

    from evallib.report.page import render

    config, day = known.config, known.layout.as_of_date
    wanted = [TABLES["cohort_metrics"], TABLES["cohort_averages"]]
    pipeline.build(run, [*wanted, *(table_of(config, gate) for gate in config.gates)])
    page, gates = render(pipeline.results_of(run), {}) if report else None, check_gates(known)
    failed = sum(gate.fails_run for gate in gates)

    client, active = mlflow.MlflowClient(), None if experiment else mlflow.active_run()
    own = active or client.create_run(
        _experiment(experiment or config.name), run_name=f"{config.name} {day}"
    )
    run_id, moment = own.info.run_id, int(1000 * time.time())
    figures = dict(_figures(known)) | {"gates_failed": failed}
    tags = {
        "name": config.name,
        "as_of_date": day,
        "run_id": known.layout.run_id,
        "status": "gate_failed" if failed else "succeeded",
        "provisional": str(any(row["provisional"] for row in known.overall)).lower(),
    }
    client.log_batch(
        run_id,
        metrics=[Metric(key, value, moment, 0) for key, value in figures.items()],
        tags=[RunTag(f"evallib.{key}", str(value)) for key, value in tags.items()],
    )
    client.log_dict(
        run_id, config.model_dump(mode="json", exclude_defaults=True), "evallib/config.yaml"
    )
    fields = ("gate", "model", "label_class", "status", "fails_run")
    results = [{name: getattr(gate, name) for name in fields} for gate in gates]
    client.log_dict(run_id, {"gates": results}, "evallib/gates.json")
    if page:
        client.log_text(run_id, page, "evallib/confidential_report.html")
    if not active:
        client.set_terminated(run_id)
    return str(run_id)


def _experiment(name: str) -> str:
    mlflow = require_mlflow()
    try:
        client = mlflow.MlflowClient()
        found = client.get_experiment_by_name(name)
        return str(found.experiment_id if found else client.create_experiment(name))
    except mlflow.MlflowException as error:  # its words may hold an address with a password
        raise EvallibError(
            f"mlflow: cannot open the experiment {name!r} ({error.error_code}). Check the name, "
            "and MLFLOW_TRACKING_URI."
        ) from error


def _figures(run: Evidence) -> Iterator[tuple[str, float]]:
    """Keys are `<model>/<metric>`, or `<model>/<class>/<metric>`."""
    config = run.config
    models, classes = _legal(list(config.models)), _legal(list(config.classes))
    found = []
    for row in run.overall:
        own = config.classifiers[row["model"]]
        whose = models[own.model] + (f"/{classes[own.label_class]}" if own.label_class else "")
        found += [(f"{whose}/{name}", row[name]) for name in _LOGGED]
    for rows in run.tables["cohort_averages"].compact if config.classes else ():
        [row] = rows[:1].to_pylist()
        found += [(f"{models[row['model']]}/{name}", row[name]) for name in AVERAGES]
    return ((key, x) for key, x in found if x is not None and math.isfinite(x))


def _legal(names: list[str]) -> dict[str, str]:
    """Each name as a part of a key. Those that would be alike are numbered."""
    legal: dict[str, str] = {}
    for name in names:
        plain = candidate = re.sub(r"[^\w.-]+|^\.|\.$", "_", name)[:_LONGEST_NAME]
        for number in range(2, len(names) + 2):
            if candidate.casefold() in map(str.casefold, legal.values()):
                candidate = f"{plain}_{number}"
        legal[name] = candidate
    return legal
