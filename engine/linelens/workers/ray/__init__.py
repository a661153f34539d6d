"""Workers on a Ray cluster: the engine's `cluster`, a `relay` beside it, and an `actor` each."""
