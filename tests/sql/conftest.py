import pytest

from tests.sql.cookbook import screening


@pytest.fixture(scope="module")
def output(tmp_path_factory):
    return screening(tmp_path_factory.mktemp("screening")).output
