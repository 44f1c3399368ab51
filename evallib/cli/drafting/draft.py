"""The text of a starter config. What only its owner can know is left for them to fill in."""

import re
import sys
from collections.abc import Iterable, Iterator
from pathlib import PurePosixPath

import yaml

from evallib.cli.drafting.classes import ClassRoles
from evallib.config.base import spelling
from evallib.config.data import Input
from evallib.inputs.roles import Roles, words_in

_YES = {"yes", "y", "positive", "pos"}
_COMMENT_COLUMN = 36


def draft(source: Input, roles: Roles, classes: ClassRoles | None) -> str:
    stems = PurePosixPath(source.path).parts if source.path else str(source.table).split(".")
    stem = next((x for x in reversed(stems) if re.match(r"\w[^*?=]*$", x)), "evaluation")
    name = re.sub(r"\W+", "_", stem.partition(".")[0])
    sections = [
        ["# A draft from the input's first rows. Read it, then try it with `evallib check`."],
        [f"name: {name}"],
        _input(source, roles),
        _classes(classes) if classes else _label(roles),
        _models_of_classes(classes) if classes else _models(roles),
        _weight(roles),
        _bands(roles),
        _cohorts(roles.cohorts | dict.fromkeys(roles.labels if classes else (), 2), roles),
        ["output:", f"  path: {_scalar(f'{name}_evaluation')}"],
    ]
    return "\n\n".join(filter(None, ("\n".join(lines) for lines in sections))) + "\n"


def _input(source: Input, roles: Roles) -> Iterator[str]:
    yield "input:"
    for key, value in source.model_dump(mode="json", exclude_unset=True).items():
        yield f"  {key}: {f'[{_listed(value)}]' if isinstance(value, list) else _scalar(value)}"
    if roles.dates and not source.date_column:
        yield _noted(f"  # date_column: {_scalar(roles.dates[0])}", "evaluate only the days...")
        yield _noted("  # window_days: 28", "...that end on --date")
    for column in (x for x in roles.cohorts if "model" in words_in(x) and not source.model_column):
        yield _noted(
            f"  # model_column: {_scalar(column)}", 'if a row is one model\'s; name it "*"'
        )
    if roles.repeated_ids and not source.entity:
        entity = max(roles.repeated_ids, key=roles.repeated_ids.__getitem__)
        yield _noted(f"  entity: {_scalar(entity)}", "some have several rows (a guess)")
        yield _noted("  repeats:", "FILL IN: latest or first, or keep to count them all")
        for column in () if source.date_column else roles.dates[:1]:
            yield _noted(f"  # order_by: {_scalar(column)}", "for latest or first")
    elif roles.ids and not source.entity:
        yield _noted(f"  # entity: {_scalar(roles.ids[0])}", "if one person can have several rows")


def _label(roles: Roles) -> Iterator[str]:
    yield "label:"
    if len(roles.labels) != 1:
        choices = f", perhaps one of {_listed(roles.labels)}" if roles.labels else ""
        yield _noted("  column:", f"FILL IN: what really happened{choices}")
        yield _noted("  # positive:", "needed unless the values are 0/1 or true/false")
        return
    [(column, values)] = roles.labels.items()
    yield _noted(f"  column: {_scalar(column)}", "what really happened (a guess)")
    yield _positive("  ", values, "the class to find")


def _positive(indent: str, values: list[str], meaning: str) -> str:
    plain = [x for x in values if spelling(x) in _YES]
    if set(map(spelling, values)) == {"0", "1"}:
        plain = [x for x in values if spelling(x) == "1"]
    if len(plain) == 1:
        return _noted(f"{indent}positive: {_scalar(plain[0])}", f"{meaning} (a guess)")
    return _noted(f"{indent}positive:", f"FILL IN: {meaning}, one of {_listed(values)}")


def _models(roles: Roles) -> Iterator[str]:
    yield "models:"
    for column in roles.scores:
        yield f"  {_scalar(column)}:"
        yield _noted(f"    score: {_scalar(column)}", "higher means more likely positive")
        yield _noted("    # threshold: YOURS", "flags a score >= it; recall and precision need it")
    for column, values in roles.predictions.items():
        yield f"  {_scalar(column)}:"
        yield f"    prediction: {_scalar(column)}"
        yield _positive("    ", values, "the value that flags a row")
    if not (roles.scores or roles.predictions):
        yield "  model:"
        yield _noted("    score:", "FILL IN: the model's number, or its yes or no as `prediction`")


def _classes(found: ClassRoles) -> Iterator[str]:
    yield "label:"
    yield _noted(f"  column: {_scalar(found.label)}", "what really happened (a guess)")
    if found.order_matters:
        yield _noted("  classes:", f"FILL IN: [{_listed(found.classes)}] in the scores' order")
    else:
        yield _noted(f"  classes: [{_listed(found.classes)}]", "a tie goes to the first")


def _models_of_classes(found: ClassRoles) -> Iterator[str]:
    yield "models:"
    for at, columns in enumerate(found.scores, 1):
        yield from (f"  model_{at}:", "    scores:")
        yield from (f"      {_scalar(x)}: {_scalar(column)}" for x, column in columns.items())
        yield _noted("    # probability: true", "if they add up to 1; checks calibration")
    for key, names in [("score", found.nested), ("prediction", found.predictions)]:
        yield from (f"  {_scalar(name)}: {{{key}: {_scalar(name)}}}" for name in names)
    if not (found.scores or found.nested or found.predictions):
        yield "  model:"
        yield _noted("    prediction:", "FILL IN: the class that the model gave")


def _weight(roles: Roles) -> Iterator[str]:
    for column in roles.weights[:1]:
        yield _noted(f"# weight: {_scalar(column)}", "if it holds sampling weights")


def _bands(roles: Roles) -> Iterator[str]:
    yield from ["dimensions:"] if roles.bands else []
    for column, edges in roles.bands.items():
        bins = ", ".join(f"{edge:g}" for edge in edges)
        line = f"  {_scalar(f'{column}_band')}: {{column: {_scalar(column)}, bins: [{bins}]}}"
        yield _noted(line, "the quartiles")


def _cohorts(sizes: dict[str, int], roles: Roles) -> Iterator[str]:
    yield _noted("cohorts:", "a list such as [school, class] nests them")
    for column, count in sizes.items():
        yield _noted(f"  - {_scalar(column)}", f"{count:,} values")
    yield from (f"  - {_scalar(f'{column}_band')}" for column in roles.bands)


def _noted(line: str, note: str) -> str:
    return f"{line:{_COMMENT_COLUMN - 2}}  # {note}"


def _listed(values: Iterable[str]) -> str:
    return ", ".join(map(_scalar, values))


def _scalar(value: object) -> str:
    text = str(value)
    if re.fullmatch(r"[\w/][\w./-]*", text) and text.lower() != "null":
        return text
    return yaml.safe_dump(text, default_style='"', allow_unicode=True, width=sys.maxsize).strip()
