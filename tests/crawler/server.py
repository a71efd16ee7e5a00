"""A web server that misbehaves on request."""

import socket
import threading
import time
import zlib
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

HTML = "text/html; charset=utf-8"


@dataclass
class Answer:
    body: object = b""  # text, bytes, or an iterator of bytes that is sent until it ends or the client hangs up
    status: int = 200
    type: str = HTML
    headers: dict = field(default_factory=dict)


@dataclass
class Asked:
    path: str
    headers: object
    body: bytes
    time: float
    status: int = 0


def redirect(target, status=302, **headers):
    return Answer(status=status, headers={"Location": target, **headers})


def page(title, *links, text="", head=""):
    anchors = "".join(f'<a href="{link}">more</a> ' for link in links)
    text = text or f"All about {title}, in a few words."
    return f"<title>{title}</title>{head}<main><h1>{title}</h1><p>{text}</p></main><nav>{anchors}</nav>"


def sitemap(*urls, kind="url"):
    root = "urlset" if kind == "url" else "sitemapindex"
    entries = "".join(f"<{kind}><loc>{url}</loc></{kind}>" for url in urls)
    return f'<{root} xmlns="http://www.sitemaps.org/schemas/sitemap/0.9">{entries}</{root}>'.encode()


def in_turn(*answers):
    """Gives each answer once, and then the last for ever."""
    left = list(answers)
    return lambda asked: left.pop(0) if len(left) > 1 else left[0]


class Server(ThreadingHTTPServer):
    """An answer is a page's text, a status, an Answer, or a function from an Asked to one of those.

    `gate` may answer any request first; then `routes` is tried with and without the query; then `default`.
    """

    request_queue_size = 128

    def __init__(self, tls=None):
        super().__init__(("127.0.0.1", 0), _Handler)
        if tls:
            self.socket = tls.wrap_socket(self.socket, server_side=True, do_handshake_on_connect=False)
        self.origin = f"{'https' if tls else 'http'}://127.0.0.1:{self.server_port}"
        self.url = self.origin + "/"
        self.routes, self.default, self.gate, self.log = {}, 404, lambda asked: None, []
        self.etags = True
        self.closing = threading.Event()
        threading.Thread(target=self.serve_forever, args=(0.005,), daemon=True).start()

    def fill(self, *names):
        """A home page that links to a page for each name."""
        self.routes |= {"/": page("Home", *names), **{f"/{name}": page(name) for name in names}}

    def asked(self, status=None):
        """The paths asked for, apart from those that every crawl tries."""
        usual = ("/robots.txt", "/sitemap.xml")
        return [
            asked.path
            for asked in self.log
            if status in (None, asked.status) and asked.path not in usual and "sitedex404" not in asked.path
        ]

    def requests_for(self, path):
        return [asked for asked in self.log if asked.path == path]

    def answer(self, asked):
        found = self.gate(asked) or self.routes.get(asked.path) or self.routes.get(asked.path.partition("?")[0])
        found = found or self.default
        found = found(asked) if callable(found) else found
        if isinstance(found, int):
            return Answer(f"Status {found}", found)
        return found if isinstance(found, Answer) else Answer(found)

    def __exit__(self, *_):
        self.closing.set()
        self.shutdown()
        self.server_close()

    def handle_error(self, request, client_address):
        """Clients hang up on replies that they refuse."""


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def do_GET(self):
        sent = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        asked = Asked(self.path, self.headers, sent, time.monotonic())
        self.server.log.append(asked)
        answer = self.server.answer(asked)
        body = answer.body.encode() if isinstance(answer.body, str) else answer.body
        asked.status, headers = answer.status, {"Content-Type": answer.type, **answer.headers}
        if isinstance(body, bytes):
            if self.server.etags and answer.status == 200:
                headers["ETag"] = f'"{zlib.crc32(body + repr(headers).encode())}"'
                if self.headers.get("If-None-Match") == headers["ETag"]:
                    asked.status, body = 304, b""
            headers.setdefault("Content-Length", len(body))
            self.close_connection = headers["Content-Length"] != len(body)
            body = [body]
        else:
            headers["Connection"] = "close"
        self.send_response(asked.status)
        for name, value in headers.items():
            self.send_header(name, str(value))
        self.end_headers()
        for chunk in body:
            self.wfile.write(chunk)

    do_POST = do_GET

    def log_message(self, *_):
        pass


def closed_port():
    """An address at which nothing listens, with the socket that keeps it so."""
    holder = socket.socket()
    holder.bind(("127.0.0.1", 0))
    return holder, f"http://127.0.0.1:{holder.getsockname()[1]}/"
