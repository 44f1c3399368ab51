"""Any valid text file gives the same rows, however it is divided into splits and blocks."""

import csv
import io
import json
import random
from itertools import pairwise

import pytest

from evallib.inputs.columns import input_columns
from evallib.inputs.dates import Calendar
from evallib.inputs.file_scan import FileScan
from evallib.inputs.files import Split, list_files
from evallib.inputs.formats import FileSet
from tests.inputs.reading import config_for

PIECES = ["a", "é", "北", " ", ",", ";", '"', '""', "\n", "\r\n", "\r", "\\", '","', "\n1,x,2\n"]


def as_csv(rng, rows):
    content = io.StringIO()
    quoting = rng.choice([csv.QUOTE_ALL, csv.QUOTE_MINIMAL, csv.QUOTE_NONNUMERIC])
    writer = csv.writer(content, delimiter=rng.choice(",;\t"), quoting=quoting)
    writer.writerows([rows[0].keys(), *(row.values() for row in rows)])
    return content.getvalue().removesuffix(rng.choice(["", "\r\n"]))


def as_spark_csv(rng, rows):
    def cell(value):
        if not set(text := str(value)) & set(',"\r\n'):
            return text
        return '"' + text.replace("\\", "\\\\").replace('"', '\\"') + '"'

    return "".join(
        ",".join(map(cell, row)) + "\n" for row in [rows[0], *(x.values() for x in rows)]
    )


def as_json(rng, rows):
    return "\n".join(json.dumps(row, ensure_ascii=False) for row in rows)


@pytest.mark.parametrize(
    ("write", "seed"),
    [(as_csv, x) for x in range(120)]
    + [(x, y) for x in (as_spark_csv, as_json) for y in range(30)],
)
def test_splits_and_blocks_lose_and_double_nothing(tmp_path, write, seed):
    rng = random.Random(seed)
    pieces, odd = rng.sample(PIECES, rng.choice([1, 2, 3, 14])), rng.choice([0.01, 0.3, 1])

    def text():
        return "".join(rng.choices(pieces, k=rng.randrange(7))) if rng.random() < odd else "plain"

    keys = rng.sample(["y", "s", "school", "note"], 4)
    rows = [{"y": 1, "s": at, "school": text(), "note": text()} for at in range(600)]
    rows = [{key: row[key] for key in keys} for row in rows]
    (tmp_path / ("part-00000-a-c000" if write is as_spark_csv else "a")).write_bytes(
        write(rng, rows).encode()
    )
    sizes = {
        "text_head_bytes": 400,
        "text_block_bytes": rng.randrange(100, 900),
        "record_bytes": 250,
    }
    config = config_for(tmp_path, input={"encoding": "utf-8"}, tuning=sizes)
    filesystem, [file] = list_files(str(tmp_path), "input.path")
    file_set = FileSet(filesystem, config.input, "input", config.tuning, keys)
    kind = "json" if write is as_json else "csv"
    scan = FileScan(file_set, kind, [file], input_columns(config), Calendar(config.input))
    cuts = [0, *sorted(rng.sample(range(file.size), 8)), file.size]
    parts = [list(scan.read(Split(file, *ends), batch_rows=10)) for ends in pairwise(cuts)]
    found = [row for part in parts for table in part for row in table.to_pylist()]
    assert [int(row["model_0"]) for row in found] == list(range(len(rows)))
    assert [row["dimension_0"] or "" for row in found] == [row["school"] for row in rows]
    # Where each quote could as well open a cell as close one, one split reads on for the next.
    assert sum(map(bool, parts)) > 2 or len(pieces) < 4
