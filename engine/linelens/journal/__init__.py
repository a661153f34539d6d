"""The journal: every verdict, in SQLite, before it is published. It is also the outbox."""
