"""A filter file: `+` or `-` and a regular expression on each line. The first match decides."""

import re
from dataclasses import dataclass
from pathlib import Path
from urllib.parse import unquote

from w3lib.encoding import html_to_unicode

from crawler.errors import UsageError


@dataclass(frozen=True)
class Rule:
    accepts: bool
    pattern: re.Pattern[str]
    line: int

    def matches(self, url: str) -> bool:
        """People write `/über/` as they see it, so the decoded address counts too."""
        return bool(self.pattern.search(url) or ("%" in url and self.pattern.search(unquote(url))))


@dataclass(frozen=True)
class Filters:
    name: str
    rules: tuple[Rule, ...]

    def deciding(self, url: str) -> Rule | None:
        return next((rule for rule in self.rules if rule.matches(url)), None)

    def rejection(self, url: str) -> str:
        """Why the address is rejected, or nothing if it is accepted."""
        rule = self.deciding(url)
        if rule is None:
            return f"it is rejected because no line of {self.name} accepts it"
        return (
            ""
            if rule.accepts
            else f"it is rejected by filter line {rule.line} of {self.name}: -{rule.pattern.pattern}"
        )


def read_filters(path: Path) -> Filters:
    try:
        text = html_to_unicode(None, path.read_bytes())[1]
    except OSError as error:
        raise UsageError(f"the filter file {path} cannot be read: {error.strerror}") from error
    lines = ((number, line.strip()) for number, line in enumerate(re.split(r"\r\n|\r|\n", text), 1))
    rules = tuple(_rule(line, number, path) for number, line in lines if line and not line.startswith("#"))
    if not any(rule.accepts for rule in rules):
        raise UsageError(f'{path} has no "+" line, so it rejects everything; end it with "+." to accept the rest')
    return Filters(path.name, rules)


def _rule(line: str, number: int, path: Path) -> Rule:
    if line[0] not in "+-":
        raise UsageError(f'{path} line {number}: "{line[:80]}" must start with + (accept), - (reject) or #')
    try:
        return Rule(line[0] == "+", re.compile(line[1:].strip()), number)
    except (re.error, OverflowError) as error:
        raise UsageError(f'{path} line {number}: "{line[1:81]}" is not a regular expression: {error}') from error
