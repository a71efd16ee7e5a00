"""The configset, the collections and the alias of one core."""

import io
import logging
import os
import re
import time
import zipfile
from hashlib import blake2b
from importlib.resources import files

from indexer.engines.solr.client import Cluster, Persistence, Reply, SolrError
from indexer.settings.solr import SolrSettings

log = logging.getLogger(__name__)

_CONFIGSET_FILES = ("solrconfig.xml", "schema.xml")
_CONFIGSET_PREFIX = "sitedex-"
_PAUSE = 2


class Administration:
    def __init__(self, cluster: Cluster, alias: str, settings: SolrSettings) -> None:
        self._cluster = cluster
        self._alias = alias
        self._settings = settings

    def aliased(self, persistence: Persistence = "job") -> str | None:
        target: str | None = self._aliases(persistence).get(self._alias)
        return target

    def collections(self) -> list[str]:
        names: list[str] = self._command("LIST")["collections"]
        return names

    def create(self, generation: int, owner: str) -> str:
        """An empty collection. Each attempt has a new name, as one that broke off may have left something."""
        shape = {"numShards": self._settings.shards, "replicationFactor": self._settings.replicas}
        shape_and_config = {**shape, "collection.configName": self._configset()}
        deadline = time.monotonic() + self._settings.retry_for
        while True:
            name = f"{self._alias}.g{generation}.{owner}{os.urandom(3).hex()}"
            try:
                self._command("CREATE", "once", name=name, waitForFinalState="true", **shape_and_config)
                return name
            except SolrError as error:
                if error.status in (401, 403) or time.monotonic() > deadline:
                    raise
                log.warning("%s; trying again", error)
            time.sleep(_PAUSE)

    def generation_of(self, collection: str, owner: str) -> int | None:
        """None unless `create` named it, for this alias and this owner."""
        match = re.fullmatch(rf"{re.escape(self._alias)}\.g(\d+)\.{owner}[0-9a-f]{{6}}", collection)
        return int(match[1]) if match else None

    def switch(self, collection: str) -> None:
        self._command("CREATEALIAS", name=self._alias, collections=collection)

    def delete(self, collections: list[str]) -> None:
        """Leaves those that someone has given an alias of their own."""
        named = {name for targets in self._aliases("job").values() for name in targets.split(",")}
        for collection in collections:
            if collection not in named:
                self._command("DELETE", "once", name=collection)

    def _aliases(self, persistence: Persistence) -> dict[str, str]:
        aliases: dict[str, str] = self._command("LISTALIASES", persistence).get("aliases", {})
        return aliases

    def _configset(self) -> str:
        """Named after its content, so that a running collection's never changes."""
        contents = {name: (files(__package__) / "configset" / name).read_bytes() for name in _CONFIGSET_FILES}
        name = _CONFIGSET_PREFIX + blake2b(b"".join(contents.values()), digest_size=6).hexdigest()
        if name not in self._cluster.ask("admin/configs", {"action": "LIST"}, "job")["configSets"]:
            with zipfile.ZipFile(archive := io.BytesIO(), "w") as writer:
                for file, content in contents.items():
                    writer.writestr(file, content)
            path = f"admin/configs?action=UPLOAD&overwrite=true&name={name}"
            self._cluster.send(path, archive.getvalue(), "application/octet-stream").result()
        return name

    def _command(self, action: str, persistence: Persistence = "job", **parameters: object) -> Reply:
        return self._cluster.ask("admin/collections", {"action": action, **parameters}, persistence)
