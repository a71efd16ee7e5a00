"""Starting a job process is slow, so a module's tests share a server, and each that writes gets its own core."""

import itertools
from contextlib import closing

import pytest

from tests.web.serving import GUARDED, SEARCH_TOKEN, Client, serving
from tests.web.stock import SOURCES, Branch, stock, without_jobs
from tests.workshop import Workshop

_numbers = itertools.count()


@pytest.fixture(scope="session")
def stocked(tmp_path_factory, workers):
    """A published core `main`, which no test changes."""
    with closing(Workshop(tmp_path_factory.mktemp("stocked"), workers)) as workshop:
        workshop.configure(GUARDED + SOURCES)
        stock(workshop)
        yield workshop


@pytest.fixture(scope="module")
def owner(stocked):
    with without_jobs(stocked.config) as client:
        yield client


@pytest.fixture(scope="module")
def visitor(owner):
    with Client(owner.url) as client:
        yield client


@pytest.fixture(scope="module")
def reader(owner):
    with Client(owner.url, SEARCH_TOKEN) as client:
        yield client


@pytest.fixture(scope="module")
def head_office(tmp_path_factory, workers):
    with closing(Workshop(tmp_path_factory.mktemp("office"), workers)) as workshop:
        workshop.configure(GUARDED)
        with serving(workshop.config) as client:
            yield workshop, client


@pytest.fixture
def branch(head_office):
    return Branch(*head_office, f"branch{next(_numbers)}")
