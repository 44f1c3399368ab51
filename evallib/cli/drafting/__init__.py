"""`evallib init`: a starter config, drafted from an input's first rows."""

from argparse import Namespace

from evallib import pipeline
from evallib.cli.drafting.classes import guess_classes
from evallib.cli.drafting.draft import draft
from evallib.config.load import check_config, revised
from evallib.engine.table_formats import table_format
from evallib.errors import ConfigError, InputError
from evallib.inputs.roles import guess_roles
from evallib.inputs.sampling import flattened, sample_of

_ROWS = 200_000


def init(arguments: Namespace) -> int:
    given = {"table" if arguments.table else "path": arguments.input}
    for setting in arguments.set:
        key, equals, value = setting.partition("=")
        if not (equals and key.startswith("input.")):
            raise ConfigError(f"--set {setting}: write input.key=value, as in input.encoding=gbk.")
        given[key.removeprefix("input.")] = value
    settings = {"name": "draft", "input": given, "models": {"any": {"score": "any"}}}
    config = check_config(settings, "init")
    engine = pipeline.engine_for(
        config if table_format(config.input) else revised(config, engine="local")
    )
    sample = flattened(sample_of(engine, config, None, _ROWS))
    if not len(sample):
        raise InputError(f"{arguments.input} has no rows to draft a config from.")
    roles = guess_roles(sample)
    if classes := guess_classes(sample, roles):
        roles = guess_roles(sample.drop_columns(list(classes.columns)))
    print(draft(config.input, roles, classes), end="")
    return 0
