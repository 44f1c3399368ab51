"""`evallib init`: a starter config, drafted from an input's first rows."""

from argparse import Namespace

from evallib.cli.drafting.draft import draft
from evallib.cli.drafting.roles import guess_roles
from evallib.cli.drafting.sampling import sample_of
from evallib.config.load import check_config
from evallib.errors import ConfigError, InputError


def init(arguments: Namespace) -> int:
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
