"""Print the statements that create the views in your own DuckDB or Spark."""

from argparse import ArgumentParser, Namespace


def configure(parser: ArgumentParser) -> None:
    parser.add_argument("output", metavar="OUTPUT", help="the output.path of a run")
    parser.add_argument("--dialect", choices=["duckdb", "spark"], default="duckdb")


def run(arguments: Namespace) -> int:
    from evallib.lake import open_lake
    from evallib.sql.dialects import DIALECTS
    from evallib.sql.views import script

    statements = script(open_lake(arguments.output), DIALECTS[arguments.dialect])
    print("\n\n".join(f"{statement};" for statement in statements))
    return 0
