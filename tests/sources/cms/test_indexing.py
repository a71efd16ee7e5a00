import shutil
import sqlite3
from contextlib import closing

import pytest

from tests.sources.cms.town import EXAMPLE
from tests.sources.indexed import Indexed


def execute(example, script):
    with closing(sqlite3.connect(example.file.with_name("cms.db"))) as database:
        database.executescript(script)


@pytest.fixture
def example(tmp_path, workers):
    example = Indexed(shutil.copy(EXAMPLE / "sitedex.toml", tmp_path / "sitedex.toml"), workers)
    execute(example, (EXAMPLE / "cms.sql").read_text())
    assert example.run().state == "published"
    return example


def test_the_example_is_searchable_with_its_included_text_and_facets(example):
    assert example.found() == ["WWW:10", "WWW:11", "WWW:20"]
    assert [hit.url for hit in example.search("passport").hits] == ["https://example.com/services/passport"]
    assert example.found("weekdays", filters=("department:Traffic",)) == ["WWW:11"]
    assert example.run().state == "unchanged"


def test_a_burst_of_notices_is_one_job_that_makes_the_edit_searchable(example):
    execute(example, "UPDATE Contents SET Body = 'Also on Saturdays.' WHERE Nr = 77")
    with example.core() as core:
        (id,) = {core.notify_changed("town", [nr], "test").id for nr in ("77", "77", "21")}
        counts = core.see_through(id, example.workers).sources[0].counts
    assert (counts.read, counts.changed, example.found("saturdays")) == (2, 2, ["WWW:10", "WWW:11"])


def test_a_database_that_is_down_removes_nothing_and_loses_no_notice(example):
    execute(example, "UPDATE Contents SET Body = 'The ferry is free.' WHERE Nr = 20")
    database = example.file.with_name("cms.db")
    away = database.rename(database.with_name("away.db"))
    with example.core() as core:
        assert core.see_through(core.notify_changed("town", ["20"], "test").id, example.workers).state == "failed"
    assert (example.run().state, len(example.found())) == ("failed", 3)
    away.rename(database)
    assert (example.run().state, example.found("free")) == ("published", ["WWW:20"])


def test_a_view_that_is_suddenly_empty_is_held(example):
    execute(example, "UPDATE Contents SET Status = 'draft'")
    assert (example.run().state, len(example.found())) == ("held", 3)
