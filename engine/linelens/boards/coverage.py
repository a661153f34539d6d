"""Which of a station's sites have been seen since the board last entered, and which have not."""

from collections import defaultdict
from collections.abc import Mapping
from functools import lru_cache

from linelens.boards.site import Site
from linelens_contracts.frame import Sites
from linelens_contracts.spelling import canonical


class Coverage:
    """What a route asks for and what frames announce add up, so neither can shrink the other."""

    def __init__(self, station: str) -> None:
        self.count = 0
        self.names: dict[str, str] = {}
        """Their spellings, by key."""
        self.seen: set[str] = set()
        self._station = station
        self._named: set[str] = set()
        self._anonymous: dict[int, set[str]] = defaultdict(set)
        """By attempt: one of a higher attempt may be a retake of any other."""
        self._known: dict[str, str] = {}
        self._awaited: set[str] = set()
        """Of `names`, those that have not been seen."""
        self._announced: Sites | None = None
        """A route's list, once all of it is among `names`. No frame need go through it again."""

    def note(self, site: Site, visit: int) -> None:
        key = site.key
        self._known[key] = site.name
        if site.visit == visit:
            self.count = max(self.count, site.count)
            self.names |= (names := {canonical(name): name for name in site.names})
            self._awaited |= names.keys() - self.seen
        for frame in site.of_visit(visit):
            self.seen.add(key)
            self._awaited.discard(key)
            if site.anonymous:
                self._anonymous[frame.attempt].add(key)
            # Earlier releases, which give no `order`, did not tell the two kinds apart.
            if key and not (site.anonymous and site.order):
                self._named.add(key)

    def unannounced(self, sites: Sites | None) -> list[str]:
        if sites is self._announced or not (names := _names(sites)):
            return []
        return [names[key] for key in names.keys() - self.names.keys()]

    def note_route(self, routed: Sites | None) -> None:
        if not self.unannounced(routed):
            self._announced = routed

    def is_full(self, attempt: int, count: int) -> bool:
        """Whether as many frames with no site have come as there are sites."""
        return len(self._anonymous[attempt]) >= count

    def is_complete(self, routed: Sites | None) -> bool:
        """Never, where a station has sites and nothing says how many: only time can tell."""
        if not self._is_bounded(routed):
            return self._known.keys() == {""} and bool(self.seen)
        return not self.lacks_any(routed)

    def lacks_any(self, routed: Sites | None) -> bool:
        if not self.seen or self._awaited or self._shortfall(routed) > 0:
            return True
        if not self._is_bounded(routed):
            return len(self._known) > len(self.seen)
        return bool(self._unseen(routed))

    def missing(self, routed: Sites | None) -> list[str]:
        if not self.seen:
            return [self._station]
        spelt = self._known | self.names | dict(_names(routed))
        names = sorted(spelt[key] for key in self._unseen(routed))
        missing = [f"{self._station}/{name}" if name else self._station for name in names]
        if (unnamed := self._shortfall(routed) - len(missing)) > 0:
            missing.append(f"{self._station}/{unnamed} of {max(self.count, site_count(routed))}")
        return missing

    def _is_bounded(self, routed: Sites | None) -> bool:
        return bool(self.count or self.names or routed)

    def _unseen(self, routed: Sites | None) -> set[str]:
        if not self._is_bounded(routed):  # Then it has at least the sites that it had last time.
            return self._known.keys() - self.seen
        return self._awaited | ({*map(canonical, self.unannounced(routed))} - self.seen)

    def _shortfall(self, routed: Sites | None) -> int:
        """A frame with no site may show a site that is named, so the two kinds do not add up."""
        seen = max(1, len(self._named), *map(len, self._anonymous.values()))
        return max(self.count, site_count(routed)) - seen


def site_count(sites: Sites | None) -> int:
    return sites if isinstance(sites, int) else 0


def _names(sites: Sites | None) -> Mapping[str, str]:
    return _by_key(tuple(sites)) if isinstance(sites, list) else {}


@lru_cache(maxsize=32)
def _by_key(names: tuple[str, ...]) -> Mapping[str, str]:
    return {canonical(name): name for name in names}
