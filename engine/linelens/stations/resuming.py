"""What the last run left undone."""

import time
from collections.abc import Iterator

from linelens.journal.counters import FOLLOWED
from linelens.journal.pending import PendingWrites
from linelens.journal.store import Decision, Journal
from linelens.plugin.inspector import error_report
from linelens.stations.decisions import Acceptance, counter_of, make_entry, make_verdicts
from linelens.stations.frames import answer_all
from linelens_contracts import Verdict

_ENTRIES_PER_READ = 256
_INTERRUPTED = error_report("crashed", "the engine ended before it had decided")


def unfollowed(journal: Journal) -> Iterator[Verdict]:
    """A verdict of each frame whose notes the last run did not get to commit."""
    row = journal.counters.get(FOLLOWED, 0)
    while entries := journal.entries_after(row, _ENTRIES_PER_READ):
        for _, entry in entries:
            yield Verdict.model_validate_json(entry.verdicts[0][1])
        row = entries[-1][0]


def interrupted(journal: Journal, writes: PendingWrites) -> dict[int, Decision]:
    """`crashed` for each frame that the last run acknowledged and did not decide, by its key."""
    decisions = {}
    for key, body in journal.left_open():
        was = Acceptance.model_validate_json(body)
        answers = answer_all(was.inspections, was.header, _INTERRUPTED)
        waited_s = max(0, time.time() - was.accepted_at)
        verdicts = make_verdicts(was, was.header, answers, waited_s, writes.count(counter_of(was)))
        fingerprints = list(map(bytes.fromhex, was.fingerprints))
        decisions[key] = Decision(make_entry(verdicts, was.deadline_s), verdicts, fingerprints)
    return decisions
