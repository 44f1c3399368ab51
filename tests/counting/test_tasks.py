import numpy as np
import psutil
import pyarrow as pa

from evallib.coded import Coded
from evallib.counting import tasks
from evallib.counting.entries import Entries


def test_keys_of_any_width_survive_the_wire():
    rng = np.random.default_rng(0)
    sizes = [1, 2, 20, 256, 257, 3, 70_000, 6, 5000]
    columns = {
        f"k{size}": pa.array(rng.permutation(90_000) % size).cast("string") for size in sizes
    }
    sent = Entries({name: Coded.of(x) for name, x in columns.items()}, {"low": rng.random(90_000)})
    received = Entries.from_bytes(sent.to_bytes())
    assert {name: key.text() for name, key in received.keys.items()} == columns
    assert np.array_equal(received["low"], sent["low"])


def test_a_task_keeps_nothing_of_what_it_has_sent():
    entries, process = Entries({}, {"low": np.zeros(200_000)}), psutil.Process()
    before = process.memory_info().rss
    records = ((0, 0, entries.to_bytes()) for _ in range(400))
    sent = sum(batch.nbytes for batch in tasks._batched(records, tasks.PARCELS))
    assert process.memory_info().rss - before < sent / 4
