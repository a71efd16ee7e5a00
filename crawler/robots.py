"""robots.txt, by RFC 9309."""

import asyncio
import re

from protego import Protego

from crawler.fetch import Fetcher
from crawler.replies import FetchFailed
from crawler.settings import CrawlSettings
from crawler.signals import agent_name
from crawler.urls import origin_of, resolve

PARSED_BYTES = 512 * 2**10  # the RFC asks for at least 500 KB
_RULE = re.compile(r"(?i)\s*dis+al+[oa]w\s*:?\s*([^\s#]+)")


class Rules:
    """One origin's robots.txt."""

    def __init__(self, content: bytes, url: str, agent: str) -> None:
        self._lines = content[:PARSED_BYTES].decode("utf-8-sig", errors="replace").splitlines()
        self._parsed = Protego.parse("\n".join(self._lines))
        self._agent = agent
        self.delay = self._parsed.crawl_delay(agent) or 0
        self.sitemaps = [sitemap for named in self._parsed.sitemaps if (sitemap := resolve(named, url))]

    def allows(self, url: str) -> bool:
        return self._parsed.can_fetch(url, self._agent)

    def refusal(self, url: str) -> str:
        """Names the rule that disallows the address: the longest that matches, in the group that applies to us."""
        agents: list[str] = []
        matching: list[tuple[bool, int, int]] = []
        in_rules = False
        for number, line in enumerate(self._lines, 1):
            key, _, value = line.partition("#")[0].partition(":")
            if key.strip().lower() == "user-agent":
                agents, in_rules = [*([] if in_rules else agents), agent_name(value)], False
            elif value:
                in_rules = True
            rule = _RULE.match(line)
            if rule and {"*", self._agent}.intersection(agents) and _could_match(rule[1], url):
                alone = Protego.parse(f"User-agent: *\n{line}")
                if not alone.can_fetch(url, self._agent):
                    matching.append((self._agent in agents, len(rule[1]), number))
        if not matching:
            return "it is disallowed by robots.txt"
        number = max(matching)[2]
        return f"it is disallowed by robots.txt line {number}: {self._lines[number - 1].partition('#')[0].strip()}"


class Robots:
    """Fetches each origin's robots.txt once, when it is first needed."""

    def __init__(self, fetcher: Fetcher, settings: CrawlSettings) -> None:
        self._fetcher = fetcher
        self._settings = settings
        self._agent = agent_name(settings.user_agent)
        self._known: dict[str, Rules | FetchFailed] = {}
        self._locks: dict[str, asyncio.Lock] = {}

    async def refusal(self, url: str) -> str:
        """Why the address must not be fetched, if so. Raises FetchFailed when that cannot be known."""
        if not self._settings.obey_robots:
            return ""
        rules = await self.rules(origin_of(url))
        return "" if rules.allows(url) else rules.refusal(url)

    async def rules(self, origin: str) -> Rules:
        if origin not in self._known:
            async with self._locks.setdefault(origin, asyncio.Lock()):
                if origin not in self._known:
                    self._known[origin] = await self._fetch(origin + "/robots.txt")
        known = self._known[origin]
        if isinstance(known, FetchFailed):
            raise FetchFailed(known.kind, str(known), known.status, known.attempts)
        return known

    async def _fetch(self, url: str) -> Rules | FetchFailed:
        try:
            reply = await self._fetcher.follow(url, stop=lambda target: self._fetcher.is_login_wall(url, target))
            if reply.status >= 500:
                raise reply.refusal()
        except FetchFailed as error:
            if error.kind == "redirect":  # the RFC counts endless redirects as a missing file
                return Rules(b"", url, self._agent)
            if error.status is None and error.kind != "timeout":
                return error  # the host itself is out of reach, so robots.txt is not the news
            message = f"nothing may be fetched while {url} cannot be read: {error}"
            return FetchFailed("robots", message, error.status, error.attempts)
        rules = Rules(reply.body, url, self._agent)
        if self._settings.obey_robots:
            host = self._fetcher.host(url)
            host.delay = max(host.delay, rules.delay)
            host.rest(rules.delay)
        return rules


def _could_match(pattern: str, url: str) -> bool:
    """A quick test that spares parsing each line of a long file alone."""
    return re.split(r"[^A-Za-z0-9/._-]", pattern)[0] in url
