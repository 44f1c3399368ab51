"""Evaluate, and write the tables and the report."""

from argparse import ArgumentParser, Namespace

from evallib.commands import add_config, day

GATE_FAILED = 3


def configure(parser: ArgumentParser) -> None:
    add_config(parser)
    parser.add_argument("--date", type=day, metavar="YYYY-MM-DD", help="default: today, in UTC")


def run(arguments: Namespace) -> int:
    from evallib import job
    from evallib.config.load import load_config
    from evallib.spark import get_session
    from evallib.terminal import summary

    config = load_config(arguments.config, arguments.set)
    lake = job.open_output(config)
    evaluation = job.run(get_session(), config, arguments.date or job.today())
    print(summary(evaluation))
    print(f"\nTables in {lake.location}: {', '.join(evaluation.table_names)}")
    evaluation.close()
    return GATE_FAILED if any(gate.fails_run for gate in evaluation.gates) else 0
