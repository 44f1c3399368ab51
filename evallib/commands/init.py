"""Print a starter config, drafted from an input's columns."""

from argparse import ArgumentParser, Namespace


def configure(parser: ArgumentParser) -> None:
    parser.add_argument("input", metavar="INPUT", help="a file, a folder or a glob")
    parser.add_argument("--table", action="store_true", help="INPUT names a table in a catalog")
    parser.add_argument(
        "--set",
        action="append",
        default=[],
        metavar="input.KEY=VALUE",
        help="say how to read the input, as in input.encoding=gbk",
    )


def run(arguments: Namespace) -> int:
    from evallib.config.load import check_config
    from evallib.drafting.draft import draft
    from evallib.drafting.roles import guess_roles
    from evallib.drafting.sampling import sample_of
    from evallib.errors import ConfigError, InputError

    given = {"table" if arguments.table else "path": arguments.input}
    for setting in arguments.set:
        key, equals, value = setting.partition("=")
        if not (equals and key.startswith("input.")):
            raise ConfigError(f"--set {setting}: write input.key=value, as in input.encoding=gbk.")
        given[key.removeprefix("input.")] = value
    settings = {"name": "draft", "input": given, "models": {"any": {"score": "any"}}}
    config = check_config(settings, "init")
    sample = sample_of(config)
    if not len(sample):
        raise InputError(f"{arguments.input} has no rows to draft a config from.")
    print(draft(config.input, guess_roles(sample)), end="")
    return 0
