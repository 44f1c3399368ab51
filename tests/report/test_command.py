import shutil
from pathlib import Path

import pytest

from evallib import cli
from tests.report.pages import cohorts
from tests.support import predictions


def report(capsys, *arguments):
    code = cli.main(["report", *map(str, arguments)])
    captured = capsys.readouterr()
    return code, captured.out.splitlines(), captured.err


def test_rendering_again_gives_the_runs_own_report(demo_output, demo_report, tmp_path, capsys):
    file = tmp_path / "new" / "again.html"
    assert report(capsys, demo_output, "--internal", "--to", file)[:2] == (0, [str(file)])
    assert file.read_text("utf-8") == demo_report
    report(capsys, demo_output, "--to", file)
    assert file.read_bytes() == (demo_output / "reports" / "2026-04-26.html").read_bytes()


def test_an_owners_report_does_not_replace_the_runs(demo_output, capsys):
    _, [path], _ = report(capsys, demo_output, "--date", "2026-03-29", "--for", "school=North")
    assert Path(path).parent == demo_output / "reports" / "2026-03-29"
    _, [exact], _ = report(capsys, demo_output, "--internal", "--for", "school=North")
    assert Path(exact).parent == demo_output / "internal" / "2026-04-26"
    listed = cohorts(Path(path).read_text("utf-8"))
    assert {row["values"].get("school") for row in listed.values()} == {None, "North"}


def test_each_owner_gets_a_file_of_their_own_whatever_their_name(evaluate, tmp_path, capsys):
    names = ["../../up", "=1+1", "</script><b>", "a/b", "a b", "A B", "北" * 200, "(all)"]
    rows = predictions(schools=len(names))
    rows["model"] = [names[int(school[1:])] for school in rows["school"]]
    evaluate(rows, cohorts=["model"], privacy={"release": True}, output=tmp_path / "output")
    code, paths, _ = report(capsys, tmp_path / "output", "--each", "model", "--to", tmp_path / "to")
    assert code == 0
    assert {Path(path).parent for path in paths} == {tmp_path / "to"}
    assert len({path.casefold() for path in paths}) == len(names)
    owned = [list(cohorts(Path(path).read_text("utf-8"))) for path in paths]
    assert owned == [["overall", name] for name in sorted(names)]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["--for", "school=Nort"], "Did you mean 'North'?"),
        (["--for", "scool=North"], "Did you mean 'school'?"),
        (["--each", "scool"], "--each: 'scool' is not a dimension"),
        (["--for", "school=North", "--for", "school=Eastgate"], "use --each"),
        (["--for", "school=North", "--each", "ethnicity"], "no level with all of"),
        (["--for", "school=North", "--for", "class=3A"], "no cohort has all of these"),
        (["--date", "2020-01-01"], "no release for 2020-01-01. Its latest is for 2026-04-26"),
        (["--internal", "--date", "2020-01-01"], "Its latest: 2026-03-29, 2026-04-26"),
        (["--to", "."], "Cannot write the report"),
    ],
)
def test_a_bad_request_gets_one_clear_error(demo_output, capsys, arguments, message):
    code, paths, error = report(capsys, demo_output, *arguments)
    assert (code, paths) == (2, [])
    assert message in error


def test_two_runs_are_never_mixed(demo_output, tmp_path, capsys):
    output = shutil.copytree(demo_output, tmp_path / "output")
    older, newer = sorted((output / "cohort_comparisons").glob("*/*.parquet"))
    shutil.copy(older, newer)
    code, _, error = report(capsys, output, "--internal")
    assert code == 2
    assert "different runs" in error


def test_a_result_saves_the_report_that_its_run_wrote(evaluate, tmp_path):
    result = evaluate(predictions(), cohorts=["school"], output=tmp_path / "out", date="2026-01-01")
    saved = Path(result.save_report(tmp_path / "saved.html", internal=True))
    assert saved.read_bytes() == (tmp_path / "out/internal/2026-01-01.html").read_bytes()
