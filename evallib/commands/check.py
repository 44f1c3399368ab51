"""Check a config against its input, without a scan."""

from argparse import ArgumentParser, Namespace

from evallib.commands import add_config


def configure(parser: ArgumentParser) -> None:
    add_config(parser)


def run(arguments: Namespace) -> int:
    from evallib import job
    from evallib.config.load import load_config
    from evallib.config.root import level_name

    config = load_config(arguments.config, arguments.set)
    job.open_output(config)
    spark = job.session(config)

    from evallib.inputs.opening import check_input

    check_input(spark, config)
    print(f"{arguments.config} fits its input.")
    print(f"Models: {', '.join(config.models)}")
    print(f"Levels: {', '.join(map(level_name, config.levels))}")
    return 0
