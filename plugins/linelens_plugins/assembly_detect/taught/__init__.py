"""Runs the models that release 0.1 taught from good boards. Teaching now makes programs."""
