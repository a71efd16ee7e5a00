"""Settings that every kind of source has."""

from dataclasses import dataclass
from typing import ClassVar

from crawler.config import setting


@dataclass(frozen=True, kw_only=True)
class GuardSettings:
    lost_share: float = setting(0.5, "Hold a source that would lose more than this share of its records.")
    lost_small_share: float = setting(0.1, "Also hold it past this share, if that is more than `lost_count`.")
    lost_count: int = setting(10, "See `lost_small_share`.", minimum=0)
    lost_text: float = setting(0.9, "A record that loses this share of its text counts as lost.")
    failed_share: float = setting(0.2, "Fail a source when more than this share of its pages or rows fail.")
    failed_count: int = setting(10, "A source never fails for this many failed pages or rows, or fewer.")


@dataclass(frozen=True, kw_only=True)
class SourceSettings:
    type: ClassVar[str]

    core: tuple[str, ...] = setting(("main",), "The core, or the cores, that it feeds.")
    schedule: str = setting("", "Its own schedule, which replaces the core's partial schedule for it.")
    public: bool | None = setting(None, "Whether it is searched without a token. Required if it logs in.")
    guard: GuardSettings | None = setting(None, "Thresholds that replace the core's.")

    def logs_in(self) -> bool:
        """Whether it fetches with credentials, so that the owner must state `public`."""
        return False

    def has_origin(self) -> bool:
        """Whether a job can read it without being handed a run or a file."""
        return True

    def default_schedule(self) -> str:
        """The schedule that it has when `schedule` is not set."""
        return ""

    def core_for(self, base: str, language: str = "") -> str:
        """The core that answers a request to `base`, one of `core`, in a language or in none."""
        return base

    def target_cores(self) -> dict[str, str]:
        """The cores that it feeds, each with the one language that it gets, or ""."""
        return dict.fromkeys(self.core, "")
