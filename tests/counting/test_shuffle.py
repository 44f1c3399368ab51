import pickle

import numpy as np
import psutil
import pyarrow as pa

from evallib.engine import shuffle
from evallib.stats.categorical import Categorical
from evallib.stats.keys import Keys


def test_keys_of_any_width_survive_the_wire():
    rng = np.random.default_rng(0)
    sizes = [1, 2, 20, 256, 257, 3, 70_000, 6, 5000]
    columns = {
        f"k{size}": pa.array(rng.permutation(90_000) % size).cast("string") for size in sizes
    }
    sent = Keys({name: Categorical.of(x) for name, x in columns.items()}, 90_000)
    received = pickle.loads(pickle.dumps(sent))
    assert {name: received[name].text() for name in received.level} == columns


def test_a_task_keeps_nothing_of_what_it_has_sent():
    scores, process = np.zeros(200_000), psutil.Process()
    before = process.memory_info().rss
    rows = shuffle._in_pieces(shuffle.Block(0, 0, scores) for _ in range(400))
    sent = sum(batch.nbytes for batch in shuffle._batched(rows, shuffle._BLOCKS))
    assert process.memory_info().rss - before < sent / 4
