"""Child processes that end with the engine, and the channels to them."""
