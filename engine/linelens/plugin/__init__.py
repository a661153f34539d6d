"""The protocols that plugins fill, their hooks, and how plugins are found."""
