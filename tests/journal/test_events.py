"""Whatever is written, and however it is read, a follower gets each event once and in order."""

import tempfile
from contextlib import closing
from datetime import UTC, datetime
from pathlib import Path

from hypothesis import given, settings
from hypothesis import strategies as st

from linelens.journal.events import Changed, Cursor, ResultEvent
from linelens.journal.pending import PendingWrites
from linelens.journal.reads import open_reader
from linelens.journal.store import Journal, Transaction
from support.journal import decision

turns = st.lists(st.tuples(st.integers(0, 3), st.integers(0, 5), st.integers(0, 3)), max_size=6)


class Follower:
    def __init__(self, journal):
        self.journal, self.cursor, self.heard = journal, Cursor(), []

    def read(self, most):
        for cursor, event in (events := self.journal.events(self.cursor, most)):
            is_result = isinstance(event, ResultEvent)
            self.heard.append(event.result.frame if is_result else event.message.message)
            self.cursor = cursor
        return events


@settings(max_examples=25)
@given(turns)
def test_the_log_has_results_and_notices_in_the_order_in_which_they_happened(turns):
    with tempfile.TemporaryDirectory() as home, closing(Journal(Path(home))) as journal:
        writes, happened = PendingWrites(journal), []
        with closing(open_reader(Path(home))) as reader:
            followers = Follower(journal), Follower(reader)
            for notices, results, most in turns:
                names = [str(len(happened) + each) for each in range(notices + results)]
                happened += names
                for name in names[:notices]:
                    writes.announce(Changed(at=datetime.now(UTC), by="", command="", message=name))
                writes.commit(Transaction(decisions=list(map(decision, names[notices:]))))
                writes.written()
                for follower in followers if most else ():
                    follower.read(most)
            for follower in followers:
                while follower.read(2):
                    pass
                assert (follower.heard, follower.cursor) == (happened, journal.end)
