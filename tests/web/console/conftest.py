from contextlib import ExitStack

import pytest

from indexer.web.server import running
from tests.web.browser import chromium, new_page, nginx, page  # noqa: F401
from tests.web.console.browsing import Owner
from tests.web.serving import GUARDED
from tests.workshop import SHOP


@pytest.fixture
def serve(workshop):
    """Starts a server on the workshop's files, and gives a client that has not logged in."""
    with ExitStack() as stack:

        def start(configuration=GUARDED + SHOP):
            workshop.configure(configuration)
            return stack.enter_context(Owner(stack.enter_context(running(workshop.config))))

        yield start


@pytest.fixture
def owner(serve):
    client = serve()
    client.log_in()
    return client
