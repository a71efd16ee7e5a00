"""A real PostgreSQL for tests. Import both fixtures into a test module, and mark its tests `postgres`."""

import os
import pwd
import shutil
import signal
import socket
import subprocess
import tempfile
import time
import uuid
from pathlib import Path

import psycopg
import pytest

from tests import needs

PASSWORD = "pg-test-secret"


def _account():
    """PostgreSQL refuses to run as root."""
    if os.geteuid() != 0:
        return {}
    names = {entry.pw_name: entry for entry in pwd.getpwall()}
    entry = names.get("postgres") or names["nobody"]
    return {"user": entry.pw_uid, "group": entry.pw_gid, "extra_groups": []}


def _wait_until_up(url, server, log):
    deadline = time.monotonic() + 120
    while True:
        try:
            return psycopg.connect(url).close()
        except psycopg.OperationalError:
            if server.poll() is not None or time.monotonic() > deadline:
                pytest.fail(f"PostgreSQL did not start: {log.read_text()}")
            time.sleep(0.05)


@pytest.fixture(scope="session")
def postgres_url():
    """The address of a server that asks for a password."""
    initdb = needs.program("initdb", *map(str, sorted(Path("/usr/lib/postgresql").glob("*/bin/initdb"))))
    account = _account()
    with tempfile.TemporaryDirectory(prefix="sitedex-pg-") as name:
        home = Path(name)
        (home / "password").write_text(PASSWORD)
        if account:
            for path in (home, home / "password"):
                shutil.chown(path, account["user"], account["group"])
        create = [initdb, "-D", "data", "-U", "sitedex", "-A", "password", "--pwfile=password", "-N"]
        subprocess.run([*create, "-E", "UTF8", "--no-locale"], cwd=home, check=True, capture_output=True, **account)
        with socket.create_server(("127.0.0.1", 0)) as probe:
            port = probe.getsockname()[1]
        postgres = Path(initdb).resolve().with_name("postgres")
        start = [postgres, "-D", "data", "-h", "127.0.0.1", "-p", str(port), "-k", "", "-F"]
        with (home / "log").open("w") as log:
            server = subprocess.Popen(start, cwd=home, stdout=log, stderr=log, **account)
        try:
            url = f"postgresql://sitedex:{PASSWORD}@127.0.0.1:{port}/postgres"
            _wait_until_up(url, server, home / "log")
            yield url
        finally:
            server.send_signal(signal.SIGQUIT)
            server.wait()


@pytest.fixture
def postgres_database(postgres_url):
    """The address of a new, empty database on that server."""
    name = f"test_{uuid.uuid4().hex}"
    with psycopg.connect(postgres_url, autocommit=True) as connection:
        connection.execute(f"CREATE DATABASE {name}")
    return f"{postgres_url.rpartition('/')[0]}/{name}"
