import json

import pytest

from tests.crawler.conftest import other, site  # noqa: F401


class Help:
    """A source named `help`, with real jobs and a real index. Addresses on the site are given as paths."""

    def __init__(self, workshop, server):
        self.workshop, self.site, self.directory = workshop, server, workshop.directory
        self.configure()

    def configure(self, more="", **table):
        table = {"type": "site", "start": self.site.url, "retries": 0, **table}
        lines = [f"{key} = {json.dumps(value)}" for key, value in table.items() if value is not None]
        self.workshop.configure("\n".join(["[sources.help]", *lines, more]))

    def run(self, state="published", **request):
        self.site.log.clear()
        job = self.workshop.run(**request)
        assert job.state == state, (job.error, job.counts)
        return job

    @property
    def records(self):
        return {id.removeprefix(self.site.origin): record for id, record in self.workshop.records().items()}

    @property
    def ids(self):
        return set(self.records)

    def found(self, words):
        return {id.removeprefix(self.site.origin) for id in self.workshop.found(words)}

    def why(self, target):
        answer = self.workshop.core().why(self.site.origin + target if target.startswith("/") else target)
        return " ".join(answer.sentences).replace(self.site.origin, "")


@pytest.fixture
def source(workshop, site):  # noqa: F811
    return Help(workshop, site)
