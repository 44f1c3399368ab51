"""Giving each row its label from another table, and refusing keys that are plainly wrong."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from itertools import chain

import pyarrow as pa
import pyarrow.compute as pc

from evallib.config import Config
from evallib.errors import InputError, quoted
from evallib.inputs import ids
from evallib.inputs.cells import replaced
from evallib.inputs.chunks import in_chunks
from evallib.inputs.columns import LABEL, key_columns
from evallib.inputs.dates import Calendar
from evallib.inputs.decoder import Decoder
from evallib.inputs.join_keys import KEY, JoinKey
from evallib.inputs.labels import Labels, as_labels, keys_of
from evallib.inputs.regrouping import regrouped
from evallib.inputs.source import Source, Tables


def with_labels(
    rows: Source, labels: Source, config: Config, every: Callable[[], tuple[Source, Source]] | None
) -> Source:
    """`every` opens both tables again with all of the input's rows, for when none finds a label."""
    version = "; labels: ".join(x.version or "unversioned" for x in (rows, labels))
    join = _Join.of(rows, labels, config)
    found = join.labelled()
    if any(table[LABEL].null_count for table in found.sample):
        join.refuse_near_misses()
    if every and found.sample and not _any_label(iter(found.sample)):
        # A window's labels may all be late. Keys that match in no window at all are a mistake.
        rows.passes.append(purpose := "Looking for any row with a label")
        rows, labels = every()
        alike = labels.each(lambda table: replaced(table, LABEL, pa.nulls(len(table), "string")))
        _Join.of(rows, alike, config).require_a_match(purpose)
    return replace(found, version=version)


@dataclass(frozen=True)
class _Join:
    config: Config
    key: JoinKey
    rows: Source
    labels: Source
    near: Sequence[pa.Table]
    """At least those labels whose keys are anything like a key of the rows' sample."""

    @classmethod
    def of(cls, rows: Source, labels: Source, config: Config) -> "_Join":
        key = JoinKey.of(key_columns(config), [rows.sample, labels.sample], Calendar(config.input))
        rows = rows.divided(config.tuning).each(key.added)
        labels = labels.each(key.added).each(as_labels)
        if labels.complete:
            return cls(config, key, rows, labels, labels.sample)
        wanted, tuning = key.loosely(keys_of(rows.sample)).unique(), config.tuning

        def look(tables: Tables) -> list[pa.Table]:
            chunks = chain.from_iterable(in_chunks(tables, tuning))
            return [x.filter(pc.is_in(key.loosely(x[KEY]), wanted)) for x in chunks]

        near = chain.from_iterable(labels.survey("Finding the first rows' labels", look))
        return cls(config, key, rows, labels, list(filter(len, near)))

    def labelled(self) -> Source:
        """Only where both tables are large are they shuffled."""
        answers, tuning = Decoder(self.config).answers[LABEL], self.config.tuning

        def by(labels: Labels, tables: Tables) -> Tables:
            return chain.from_iterable(map(labels.given_to, in_chunks(tables, tuning)))

        def within_a_bucket(tables: Tables) -> Tables:
            labels: list[pa.Table] = []
            for table in tables:
                if LABEL not in table.column_names:
                    return by(Labels.of(labels, answers), chain([table], tables))
                labels.append(table)
            return iter(())

        near = Labels.of(self.near, answers)
        found = self.rows.then(lambda tables: by(near, tables))
        if self.rows.complete or self.labels.complete:
            return found
        both = regrouped([self.labels, self.rows], lambda x: x[KEY], within_a_bucket, self.config)
        return replace(both, sample=found.sample)

    def require_a_match(self, purpose: str) -> None:
        found = self.labelled()
        if not (_any_label(iter(found.sample)) or any(found.survey(purpose, _any_label))):
            shown = [quoted(ids.shown(keys_of(x.sample), 3)) for x in (self.rows, self.labels)]
            raise InputError(
                f"label.join_on: no row of the input finds a label by "
                f"{quoted(x.name for x in self.key.kinds)}. The input has keys such as "
                f"{shown[0] or 'none'}, and the labels have {shown[1] or 'none'}. Write them alike."
            )

    def refuse_near_misses(self) -> None:
        """Refuse first rows that would find a label but for letter case or leading zeros.

        Such ids are different people's only if some of these rows' own ids differ so.
        """
        first = keys_of(self.rows.sample)[: self.config.tuning.sample_rows]
        ours, theirs = first.drop_null().unique(), keys_of(self.near)
        if len((loose := self.key.loosely(ours)).unique()) < len(ours):
            return
        unmatched = pc.invert(pc.is_in(ours, theirs))
        like = pc.index_in(self.key.loosely(theirs), loose.filter(unmatched))
        if len(near := theirs.filter(like.is_valid())):
            at = pc.index(theirs, pc.min(near)).as_py()
            own = ours.filter(unmatched).slice(like[at].as_py(), 1)
            raise InputError(
                f"label.join_on: the input has {quoted(ids.shown(own))} where the labels have "
                f"{quoted(ids.shown(near, 1))}, which differs only in letter case or leading "
                "zeros. Write them alike."
            )


def _any_label(tables: Tables) -> bool:
    return any(table[LABEL].null_count < len(table) for table in tables)
