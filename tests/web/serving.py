"""A running server, and a client that talks to it over a real socket."""

import http.client
import socket
import time
from contextlib import contextmanager
from urllib.parse import urlsplit

import requests

from indexer.web.server import running

TOKEN, SEARCH_TOKEN = "operate-3f9a", "read-77c1"
GUARDED = f'[server]\ntoken = "{TOKEN}"\nsearch_token = "{SEARCH_TOKEN}"\n'
MAIN = "/api/cores/main"


class Client(requests.Session):
    def __init__(self, url, token=""):
        super().__init__()
        self.url, self.trust_env = url, False
        if token:
            self.headers["Authorization"] = f"Bearer {token}"

    def request(self, method, url, **options):
        return super().request(method, self.url + url, **{"timeout": 120, **options})

    def json(self, path, **params):
        reply = self.get(path, params=params)
        assert reply.status_code == 200, reply.text
        return reply.json()

    def job(self, path, method="POST", **options):
        """Queue a job, and return it when it has ended."""
        reply = self.request(method, path, params={"wait": 100, **options.pop("params", {})}, **options)
        assert reply.status_code == 202, reply.text
        return reply.json()

    def found(self, q="", core="main", **params):
        return {hit["id"] for hit in self.json(f"/api/cores/{core}/search", q=q, limit=1000, **params)["hits"]}

    def connect(self):
        return socket.create_connection(("127.0.0.1", urlsplit(self.url).port), timeout=60)

    def raw(self, message):
        """The status and the text of the reply to bytes that no polite client would send."""
        with self.connect() as connection:
            connection.sendall(message)
            reply = http.client.HTTPResponse(connection)
            reply.begin()
            return reply.status, reply.read().decode()


@contextmanager
def serving(config, **options):
    """Yields a client with the server's token, if it has one."""
    with running(config, **options) as url, Client(url, config.server.token) as client:
        yield client


def refusal(reply):
    return reply.status_code, reply.json()["error"]["message"]


def eventually(check, seconds=60):
    deadline = time.monotonic() + seconds
    while not (result := check()):
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(0.02)
    return result
