"""Starts and stops the server: its socket, its processes and its jobs."""

import errno
import logging
import os
import queue
import signal
import socket
import threading
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager

from crawler.workers import processors
from indexer.jobs.service import JobService
from indexer.model.errors import SitedexError, UsageError
from indexer.settings.config import Config
from indexer.web.address import is_loopback
from indexer.web.listener import answering
from indexer.web.service import Service
from indexer.web.siblings import Siblings

log = logging.getLogger("sitedex")

MOST_PROCESSES = 4  # by default: each has a cache of its own
BACKLOG = 1024


def serve(
    config: Config, host: str, port: int, *, search_only: bool = False, ready: Callable[[str], None] = print
) -> None:
    """Serve until SIGINT or SIGTERM. SIGHUP reloads the configuration. `ready` gets the base address."""
    signals: queue.SimpleQueue[int] = queue.SimpleQueue()
    service = Service(config, search_only=search_only)
    processes = config.server.processes or min(processors(), MOST_PROCESSES)
    with ExitStack() as stack:
        for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
            stack.callback(signal.signal, number, signal.signal(number, lambda heard, _: signals.put(heard)))
        ready(stack.enter_context(_started(service, host, port, processes)))
        while signals.get() == signal.SIGHUP:
            try:
                service.reload()
                log.info("the configuration was reloaded")
            except SitedexError as error:
                log.error("the configuration was not reloaded: %s", error)


@contextmanager
def running(config: Config, host: str = "127.0.0.1", port: int = 0, *, search_only: bool = False) -> Iterator[str]:
    """Serve from a thread of this program, and yield the base address, which has no trailing slash.

    Requests are answered by this process alone, unless `server.processes` asks for more.
    """
    with _started(Service(config, search_only=search_only), host, port, config.server.processes or 1) as url:
        yield url


@contextmanager
def _started(service: Service, host: str, port: int, processes: int) -> Iterator[str]:
    with ExitStack() as stack:
        listener = stack.enter_context(_listen(host, port, guarded=bool(service.config.server.token)))
        jobs = None if service.search_only else stack.enter_context(JobService(service.config))
        siblings, turn = Siblings(service, listener), threading.Lock()

        def announce(config: Config) -> None:
            with turn:
                if jobs:
                    jobs.reload(config)
                service.configure(config)
                siblings.tell(config)

        service.announce = announce
        stack.enter_context(answering(service, listener))
        stack.enter_context(siblings.running(processes - 1))
        address, port = listener.getsockname()[:2]
        address = {"0.0.0.0": "127.0.0.1", "::": "::1"}.get(address, address)
        yield f"http://[{address}]:{port}" if ":" in address else f"http://{address}:{port}"


def _listen(host: str, port: int, *, guarded: bool) -> socket.socket:
    if not 0 <= port <= 65535:
        raise UsageError(f"the port must be from 0 to 65535, not {port}")
    try:
        found = socket.getaddrinfo(host.strip("[]") or None, port, type=socket.SOCK_STREAM, flags=socket.AI_PASSIVE)
    except (socket.gaierror, UnicodeError) as error:
        raise UsageError(f'cannot listen on "{host}": there is no such host') from error
    family, *_, address = min(found, key=lambda choice: choice[0] != socket.AF_INET)
    if not guarded and not is_loopback(str(address[0])):
        raise UsageError(f'others could reach "{host}", so it needs a token: set SITEDEX_TOKEN or server.token')
    both = address[0] == "::" and socket.has_dualstack_ipv6()
    try:
        return socket.create_server(address, family=family, backlog=BACKLOG, dualstack_ipv6=both)
    except OSError as error:
        if error.errno == errno.EADDRINUSE:
            raise UsageError(
                f"port {port} of {host} is in use; stop what has it, or give another --port"
            ) from error
        raise UsageError(f"cannot listen on {host}, port {port}: {os.strerror(error.errno or 0)}") from error
