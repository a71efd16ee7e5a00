"""A configuration, catalog files and a small web site to run real jobs on."""

import json
import threading
import tomllib
from contextlib import closing
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from indexer.jobs.core import Core
from indexer.live.core import LiveCore
from indexer.model.job import JobRequest
from indexer.model.result import SearchRequest
from indexer.settings.config import parse_config

SHOP = '[sources.shop]\ntype = "catalog"\npath = "shop.jsonl"\n'


def products(count, start=0, **changes):
    return [
        {"id": f"p{n}", "name": f"Lamp {n}", "description": f"A brass lamp, model {n}.", "price": 10 + n, **changes}
        for n in range(start, start + count)
    ]


def page(title, text="", links=()):
    anchors = "".join(f'<a href="{link}">{link}</a> ' for link in links)
    return f"<title>{title}</title><main><h1>{title}</h1><p>{text}</p></main><nav>{anchors}</nav>"


class Workshop:
    def __init__(self, directory, workers):
        self.directory, self.workers = directory, workers
        self.file, self.var = directory / "sitedex.toml", directory / "var"
        self._cores = {}
        self.configure(SHOP)

    def configure(self, text):
        self.close()
        self.file.write_text(text)
        self.config = parse_config(tomllib.loads(text), self.file, self.var)

    def write(self, rows, name="shop.jsonl"):
        (self.directory / name).write_text("".join(json.dumps(row) + "\n" for row in rows))
        return self.directory / name

    def core(self, name="main"):
        if name not in self._cores:
            self._cores[name] = Core(self.config, name)
        return self._cores[name]

    def run(self, core="main", trigger="test", **request):
        return self.core(core).run(JobRequest(**request), trigger, self.workers)

    def publish(self, rows, **request):
        self.write(rows)
        job = self.run(**request)
        assert job.state == "published", job.error
        return job

    def records(self, core="main"):
        return {record.id: record for record in self.core(core).records()}

    def search(self, q="", core="main", **request):
        with closing(LiveCore(self.config, core)) as live:
            return live.searcher().search(SearchRequest(q=q, **{"limit": 1000, **request}))

    def found(self, q="", core="main", **request):
        return {hit.id for hit in self.search(q, core, **request).hits}

    def close(self):
        for core in self._cores.values():
            core.close()
        self._cores = {}


class Site(ThreadingHTTPServer):
    """Serves `pages` and notes what is POSTed. While `gate` is clear, requests for pages wait."""

    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.url = f"http://127.0.0.1:{self.server_port}/"
        self.pages, self.posts, self.post_status = {}, [], 200
        self.gate, self.asked = threading.Event(), threading.Event()
        self.gate.set()
        threading.Thread(target=self.serve_forever, args=(0.02,), daemon=True).start()

    def fill(self, count):
        names = [f"page{n}.html" for n in range(count)]
        self.pages = {
            f"/{name}": page(name, f"All about topic{n}, in a few words.") for n, name in enumerate(names)
        }
        self.pages["/"] = page("Home", "Welcome to the help pages.", names)

    def source(self, name="help"):
        return f'[sources.{name}]\ntype = "site"\nstart = "{self.url}"\nretries = 0\n'

    def __exit__(self, *_):
        self.gate.set()
        self.shutdown()
        self.server_close()

    def handle_error(self, request, client_address):
        """Clients hang up when their job is aborted."""


class _Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        self.server.asked.set()
        self.server.gate.wait(120)
        found = self.server.pages.get(self.path, 404)
        self._reply(found if isinstance(found, int) else 200, str(found).encode())

    def do_POST(self):
        self.server.posts.append(json.loads(self.rfile.read(int(self.headers["Content-Length"]))))
        self._reply(self.server.post_status, b"")

    def _reply(self, status, body):
        self.send_response(status)
        self.send_header("Content-Type", "text/html; charset=utf-8")
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, *_):
        pass
