"""What the service's tests search, and the cores that they write to."""

import socket
from contextlib import contextmanager
from dataclasses import replace

from indexer.web.listener import answering
from indexer.web.service import Service
from tests.web.serving import GUARDED, Client, eventually
from tests.workshop import SHOP, page

ALIAS = "MC_10001_CatalogEntry_Unstructured_en_US"
COST, QUANTITY = 731.19, 86421
MARKUP = '<script>alert("x")</script> <img src=x onerror=alert(1)>'
SOURCES = f"""
[cores.main]
aliases = ["{ALIAS}"]
{SHOP}
[sources.staff]
type = "catalog"
path = "staff.jsonl"
public = false
"""
FOR_ALL = {"lamp", "desk", "shirt", "trap"}


def stock(workshop):
    def product(id, name, description, brand, price, **more):
        hidden = {"cost": COST, "quantity": QUANTITY}
        return {"id": id, "name": name, "description": description, "brand": brand, "price": price} | hidden | more

    variants = [{"sku": "SH-R", "color": "Red", "size": "S"}, {"sku": "SH-B", "color": "Blue", "size": "XL"}]
    workshop.write([{"id": "rota", "name": "Zeppelin rota", "brand": "Backoffice"}], "staff.jsonl")
    workshop.publish(
        [
            product("lamp", "Brass lamp", "A lamp for a desk.", "Acme", 30),
            product("desk", "Oak desk", "A desk of oak, from the Café range.", "Acme", 200),
            product("shirt", "Linen shirt", "A light shirt.", "Loom", 45, variants=variants),
            product("trap", "Mouse trap", "Catches mice " + MARKUP.replace("<", "&lt;") + " \x0b alive.", "A&B", 5),
        ]
    )


@contextmanager
def without_jobs(config, server=None, **options):
    """A server that runs nothing of what it queues, with some of its settings replaced."""
    config = replace(config, server=replace(config.server, **server or {}))
    with (
        socket.create_server(("127.0.0.1", 0)) as listener,
        answering(Service(config, **options), listener),
        Client(f"http://127.0.0.1:{listener.getsockname()[1]}", config.server.token) as client,
    ):
        yield client


class Branch:
    """A new core on a running server. It starts with the catalog `shop`."""

    def __init__(self, workshop, client, name):
        self.workshop, self.client, self.name = workshop, client, name
        self.api, self.solr = f"/api/cores/{name}", f"/solr/{name}"
        self.configure(SHOP)

    def configure(self, sources, server=""):
        own = sources.replace("\ntype = ", f'\ncore = "{self.name}"\ntype = ')
        self.workshop.file.write_text(f"{GUARDED}{server}\n[cores.{self.name}]\n{own}")
        self.client.json("/solr/main/dataimport", command="reload-config")

    def job(self, **body):
        return self.client.job(f"{self.api}/jobs", json=body)

    def publish(self, rows):
        self.workshop.write(rows)
        job = self.job(sources=["shop"])
        assert job["state"] == "published", job["error"]
        return job

    def found(self, q=""):
        return self.client.found(q, self.name)

    def run(self, pages, name="1"):
        """A run directory as WebSphere's crawler leaves it: a manifest and its files."""
        directory = self.workshop.var / "crawls" / self.name / name
        directory.mkdir(parents=True)
        rows = []
        for number, title in enumerate(pages):
            (directory / f"{number}.html").write_text(page(title, f"All about the {title}, in a few words."))
            rows.append(f"{number},https://example.com/{title},{number}.html,text/html,UTF-8,A,1\n")
        (directory / "manifest.txt").write_text("".join(rows))
        return directory

    def idle(self, handler):
        def poll():
            reply = self.client.json(f"{self.solr}/{handler}")
            return reply["status"] == "idle" and reply

        return eventually(poll)
