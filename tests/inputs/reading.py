"""The rows that the counting would be given, as plain Python values."""

from datetime import date

import numpy as np

from evallib.config.load import check_config
from evallib.config.window import window_for
from evallib.engine.choice import Engine
from evallib.inputs.decoder import Decoder
from evallib.inputs.opening import open_input
from evallib.stats.audit import RowAudit

AS_OF = date(2026, 3, 10)


def config_for(path=None, **settings):
    source = ({"path": str(path)} if path else {}) | settings.pop("input", {})
    defaults = {"name": "t", "label": "y", "models": {"m": {"score": "s"}}, "cohorts": ["school"]}
    return check_config(defaults | settings | {"input": source}, "config")


def read(spark, path=None, data=None, **settings):
    """The sorted rows that have a score, as (*dimensions, label, score), and the audit."""
    config = config_for(path, **settings)
    source, config = open_input(
        Engine(config, lambda: spark), config, window_for(config.input, AS_OF), data
    )
    decoder = Decoder(config)

    def decode(tables):
        audit, found = RowAudit(), []
        for rows in decoder.chunks(tables, audit):
            names = [coded.text().to_pylist() for coded in rows.keys.dimensions.values()]
            said = rows.scores.get("m")
            said = np.take([0, 1, np.nan], rows.decisions["m"]) if said is None else said
            cells = zip(*names, rows.label.tolist(), said.tolist(), strict=True)
            found += [row for row in cells if not np.isnan(row[-1])]
        return found, audit

    total, found = RowAudit(), []
    for rows, audit in source.survey("Reading", decode):
        found += rows
        total.add(audit)
    decoder.check(total)
    return sorted(found), total


def rows_of(spark, path=None, data=None, **settings):
    return read(spark, path, data, **settings)[0]
