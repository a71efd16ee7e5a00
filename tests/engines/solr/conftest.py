import json

import pytest

from tests.workshop import SHOP


@pytest.fixture
def on_solr(workshop, cloud, alias):
    """Call it to put the workshop's core on the cluster, with these settings of `solr`."""

    def configure(rest=SHOP, urls=cloud.urls, **settings):
        table = ", ".join(
            f"{k} = {json.dumps(v)}" for k, v in {"collection": alias, "shards": 2, **settings}.items()
        )
        workshop.configure(
            f'[cores.main]\nengine = "solr"\nsolr_url = {json.dumps(urls)}\nsolr = {{ {table} }}\n{rest}'
        )
        return workshop

    return configure
