"""More processes that answer on the server's socket, since one interpreter searches on one processor."""

import logging
import socket
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from multiprocessing.connection import Connection

from crawler.workers import follow_parent, spawn
from indexer.settings.config import Config
from indexer.web.listener import STOP_SECONDS, answering
from indexer.web.service import Service

log = logging.getLogger("sitedex")

RESTART_SECONDS = 1
ANNOUNCE_SECONDS = 10
TICK_SECONDS = 0.1


class Siblings:
    """Keeps the processes running, and gives all of them a configuration that any of them has reloaded."""

    def __init__(self, service: Service, listener: socket.socket) -> None:
        self._service = service
        self._listener = listener
        self._lock = threading.Lock()
        self._connections: set[Connection] = set()
        self._stop = threading.Event()

    @contextmanager
    def running(self, count: int) -> Iterator[None]:
        threads = [threading.Thread(target=self._supervise, daemon=True) for _ in range(count)]
        for thread in threads:
            thread.start()
        try:
            yield
        finally:
            self._stop.set()
            for thread in threads:
                thread.join()

    def tell(self, config: Config) -> None:
        with self._lock:
            for connection in self._connections:
                with suppress(OSError):  # it has died, and its successor starts with this configuration
                    connection.send(config)

    def _supervise(self) -> None:
        while not self._stop.is_set():
            ours, theirs = socket.socketpair()
            with theirs:
                files = theirs.fileno(), self._listener.fileno()
                process = spawn(__name__, *map(str, files), pass_fds=files)
            with process, Connection(ours.detach()) as connection:
                try:
                    with suppress(EOFError, OSError):
                        self._converse(connection)
                finally:
                    with self._lock:
                        self._connections.discard(connection)
                    process.kill()
            if not self._stop.wait(RESTART_SECONDS):
                log.error("a server process ended with status %s; starting it again", process.returncode)

    def _converse(self, connection: Connection) -> None:
        with self._lock:
            connection.send((self._service.config, self._service.search_only))
            self._connections.add(connection)
        while not self._stop.is_set():
            if connection.poll(TICK_SECONDS):
                self._service.announce(connection.recv())
        with self._lock:
            connection.send(None)
        connection.poll(2 * STOP_SECONDS)  # returns when the process closes its end


def _sibling(parent: Connection, listener: socket.socket) -> None:
    config, search_only = parent.recv()
    service = Service(config, search_only=search_only)
    turn, heard = threading.Lock(), threading.Event()

    def announce(config: Config) -> None:
        with turn:
            heard.clear()
            parent.send(config)
            heard.wait(ANNOUNCE_SECONDS)

    service.announce = announce
    with answering(service, listener), suppress(EOFError):
        while (config := parent.recv()) is not None:
            service.configure(config)
            heard.set()


if __name__ == "__main__":
    follow_parent()
    logging.basicConfig(format="%(asctime)s %(message)s", datefmt="%Y-%m-%d %H:%M:%S")
    _sibling(Connection(int(sys.argv[1])), socket.socket(fileno=int(sys.argv[2])))
