"""Finds out whether messages get through the broker, which may drop them and say nothing."""
