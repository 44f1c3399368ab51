"""The steps of a run, in order: plan the passes, count, derive the tables, publish them."""

import uuid
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from datetime import date, datetime, timezone
from functools import partial
from typing import TYPE_CHECKING, Any

import pyarrow as pa
import pyarrow.compute as pc

from evallib.config import Config
from evallib.config.window import window_for
from evallib.counting import count
from evallib.counting.limits import refuse_excess_early
from evallib.counting.pair_pass import count_pairs
from evallib.counting.parent_pass import place_in_parents
from evallib.counting.scanner import Scanner
from evallib.counting.weak_spots import find_weak_spots
from evallib.engine.choice import Engine
from evallib.engine.progress import log
from evallib.engine.session import SparkSession, get_session
from evallib.engine.settings import settings_for
from evallib.inputs.memory import rereadable
from evallib.inputs.opening import check_input, open_input
from evallib.inputs.readers import spark_of
from evallib.inputs.searching import settle_search, values_in_sql
from evallib.lake import output
from evallib.lake.base import WritableLake
from evallib.privacy.release import make_release, why_not
from evallib.stats.counted import Counted, Thresholds
from evallib.tables import TABLES, dimension_columns
from evallib.tables.budget import search_shares
from evallib.tables.changes import recall_the_past
from evallib.tables.declaration import Need, Table
from evallib.tables.evidence import Evidence, Reading
from evallib.tables.layout import Layout, TableRows
from evallib.tables.references import check_references, levels_ranked_in_parents
from evallib.tables.verdicts import FINDINGS

if TYPE_CHECKING:
    from evallib.report.results import Results


@dataclass
class Run:
    """One evaluation of one pinned input. Only the functions below add to it."""

    engine: Engine
    scanner: Scanner
    evidence: Evidence
    outputs: count.MainOutputs
    release: str | None = None
    """With `privacy.release`, what became of the release, in a sentence."""
    new_drift: Sequence[dict[str, Any]] = ()
    """With `notify`, the rows of `cohort_drift` that tell of a drift for the first time."""
    reports: dict[str, str] = field(default_factory=dict)
    """Where each kind of report was published."""

    def close(self) -> None:
        """Free what the executors hold."""
        self.outputs.release()


def run_job(
    engine: Engine,
    config: Config,
    lake: WritableLake,
    as_of: date,
    data: Any = None,
    release_again: bool = False,
) -> Run:
    """Evaluate one date, and publish every table and the reports."""
    steps = plan(TABLES.values())
    run = start(engine, config, as_of, data, steps, lake)
    try:
        count_further(run, steps)
        derive(run, steps)
        publish(run, lake, release_again)
    except BaseException:
        run.close()
        raise
    return run


def preview(engine: Engine, config: Config, lake: WritableLake | None, as_of: date) -> Run:
    """Evaluate one date against the output's earlier runs, and write nothing."""
    steps = plan(TABLES.values())
    run = start(engine, config, as_of, None, steps, lake)
    count_further(run, steps)
    derive(run, steps)
    return run


def build(run: Run, tables: Iterable[Table]) -> None:
    """Derive some more tables of a run that has started, with any passes that they take."""
    steps = plan(table for table in tables if table.applies(run.evidence))
    count_further(run, steps)
    derive(run, steps)


def plan(tables: Iterable[Table]) -> set[Need | Table]:
    """Some tables, with all the other tables and the passes that they need."""
    steps: set[Need | Table] = set()
    pending: list[Need | Table] = list(tables)
    while pending:
        if (step := pending.pop()) not in steps:
            steps.add(step)
            pending += step.needs if isinstance(step, Table) else []
            pending += TABLES.values() if step is Need.EVERY_TABLE else []
    return steps


def start(
    engine: Engine,
    config: Config,
    as_of: date,
    data: Any,
    steps: set[Need | Table],
    lake: WritableLake | None = None,
) -> Run:
    """Open the input and count its cohorts, gathering the details too if the plan has them."""
    started_at, window = datetime.now(timezone.utc), window_for(config.input, as_of)
    data = rereadable(data)
    config = settle_search(engine, config, data)
    source, config = open_input(engine, config, window, data)
    scanner = Scanner(config, source.divided(config.tuning))
    log.info("Engine: %s, as %s. Reading with %s", source.engine, source.why_there, source.reader)
    refuse_excess_early(scanner)
    thresholds = count.choose_thresholds(scanner)
    counted, outputs = _count(scanner, thresholds, details=Need.DETAILS in steps)
    check_references(config, counted.cohorts)

    columns = dimension_columns(
        config.cohort_dimensions, lake.dimensions() if lake else {}, bool(config.classes)
    )
    layout = Layout(config.name, as_of, uuid.uuid4().hex, columns, config.classes_by_classifier)
    reading = Reading(source.engine, source.reader, source.passes, source.version, source.notes)
    sql_names = values_in_sql(engine, config, data, source)
    evidence = Evidence(config, layout, window, started_at, reading, counted, sql_names)
    if Need.DETAILS in steps:
        evidence.details = outputs.passes
    if lake:
        recall_the_past(evidence, lake.history())
    return Run(engine, scanner, evidence, outputs)


def count_further(run: Run, steps: set[Need | Table]) -> None:
    """Make the passes that are planned, that the config calls for, and that are not yet made."""
    scanner, known, config = run.scanner, run.evidence, run.evidence.config
    if Need.DETAILS in steps and not known.details:
        counted, outputs = _count(scanner, known.counted.thresholds, details=True)
        count.require_same_counts(counted, known.counted)
        run.close()
        known.counted, known.details, run.outputs = counted, outputs.passes, outputs
    if Need.PARENTS in steps and not known.placed and (levels := levels_ranked_in_parents(config)):
        known.placed = place_in_parents(scanner, known.counted, run.outputs, levels)
    if Need.PAIRS in steps and not known.pairs and config.pairs:
        known.pairs = count_pairs(scanner, known.counted, run.outputs)
    if Need.SPOTS in steps and known.spots is None:
        known.spots = find_weak_spots(scanner, known.counted, search_shares(known))


def derive(run: Run, steps: set[Need | Table]) -> None:
    """Build the planned tables that apply to the run, each after those that it needs."""
    known = run.evidence
    for name, table in TABLES.items():
        if table in steps and table.applies(known):
            # Put back one by one, so their order does not depend on which was asked for first.
            derived = name in known.tables
            known.tables[name] = known.tables.pop(name) if derived else known.derive(table)


def publish(run: Run, lake: WritableLake, release_again: bool) -> None:
    """Replace the run's date in the output. Other runs wait for the lock, so no pass is left."""
    from evallib.report.publish import write_run_reports

    known, day = run.evidence, run.evidence.layout.as_of_date
    log.info("Writing the tables")
    with lake.write_lock():
        output.require_own(lake, known.config, day)
        run.new_drift = _new_drift(known, lake) if known.config.notify else []
        released = _release(run, lake, release_again) if known.config.privacy.release else {}
        lake.publish(day, known.tables | released)
        pa.default_memory_pool().release_unused()
        run.reports = write_run_reports(lake, day, known.config.privacy.release)


def _new_drift(known: Evidence, lake: WritableLake) -> list[dict[str, Any]]:
    """Findings that echo no other, and that neither the date before nor a replaced run had."""
    found, keys = pc.field("verdict").isin(FINDINGS), ["model", "cohort_id", "metric", "verdict"]
    keys += ["label_class"] if known.config.classes else []
    drift, day = known.tables["cohort_drift"], known.layout.as_of_date
    new = [
        row
        for part in drift.parts()
        for row in part.filter(found & pc.field("explained_by").is_null()).to_pylist()
    ]
    if not new or "cohort_drift" not in lake.tables():
        return new
    days = [*(x for x in lake.dates() if x < day)][-1:]
    earlier = filter(None, (lake.read("cohort_drift", x, None, found) for x in [*days, day]))
    told = [{key: row.get(key) for key in keys} for rows in earlier for row in rows.to_pylist()]
    return [row for row in new if {key: row[key] for key in keys} not in told]


def _release(run: Run, lake: WritableLake, again: bool) -> dict[str, TableRows]:
    """The tables of a new release, if one is due. The lock keeps two runs from both making one."""
    known, earlier = run.evidence, lake.release_log()
    if not again and lake.release(known.layout.as_of_date):
        run.release = "This date has been released already, and that release stands."
    elif not again and (reason := why_not(known, earlier)):
        run.release = f"Not released: {reason}. To release it even so, add --release-again."
    else:
        noisy = make_release(known, earlier)
        tables = {name: noisy.derive(table) for name, table in TABLES.items() if table.lasting}
        [*_, entry] = tables["releases"].arrow().to_pylist()
        run.release = (
            f"Released {len(noisy.counted.cohorts):,} cohorts, with noise of sd "
            f"{entry['noise_sd']:.2g} in each count. Epsilon spent on these rows: "
            f"{entry['epsilon_spent']:.3g}."
        )
        return tables
    return {}


def results_of(run: Run) -> "Results":
    """Every table, as a report reads them, with the output's earlier runs if it has any."""
    from evallib.report.results import RunResults

    build(run, TABLES.values())
    config = run.evidence.config
    lake = open_output(config, run.engine) if config.output else None
    return RunResults.in_memory(run.evidence.tables, lake)


def check(config: Config) -> None:
    """Try a config against its output and the first rows of its input, without a scan."""
    engine = engine_for(config)
    if config.output:
        open_output(config, engine)
    check_input(engine, settle_search(engine, config, None))


def engine_for(config: Config, writing: bool = False, data: Any = None) -> Engine:
    """Its Spark is the data's, the running one, or a local one with what the config needs."""

    def start() -> SparkSession:
        settings = partial(settings_for, config, writing=writing)
        return spark_of(data) or get_session(lambda: settings(output.format_at_path(config)))

    engine = Engine(config, start)
    _ = engine.running  # a submitted job must start its session, or YARN takes it for dead
    return engine


def open_output(config: Config, engine: Engine) -> WritableLake:
    return output.open_output(config, lambda: engine.spark)


def _count(
    scanner: Scanner, thresholds: Thresholds, details: bool
) -> tuple[Counted, count.MainOutputs]:
    config = scanner.config
    steps = bool(config.pairs or levels_ranked_in_parents(config))
    return count.count_cohorts(scanner, thresholds, details, steps)
