"""Studies of how well a station judges, and reports that print with nothing beside them."""
