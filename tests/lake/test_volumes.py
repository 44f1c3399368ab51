"""An output on a mounted object store, where a file can be written only once, from its start."""

import builtins
import errno

from evallib.lake import open_lake
from evallib.lake.folder import Folder
from tests.lake.support import DAYS, publish, scheduled


def test_no_file_is_appended_to_and_the_lock_is_a_ticket(tmp_path, monkeypatch):
    config, output, real = scheduled(tmp_path), tmp_path / "output", open

    def volume(file, mode="r", *arguments, **keywords):
        if str(file).startswith(str(output)) and {"a", "+"} & set(mode):
            raise OSError(errno.ENOTSUP, "Operation not supported")
        return real(file, mode, *arguments, **keywords)

    monkeypatch.setattr(builtins, "open", volume)
    runs = [publish(config, day) for day in (DAYS[0], DAYS[0])]
    assert open_lake(str(output)).complete_run(DAYS[0])["run_id"] == runs[1]
    with Folder(str(output)).write_lock():
        assert [x.suffix for x in (output / "_staging").iterdir()] == [".ticket"]
