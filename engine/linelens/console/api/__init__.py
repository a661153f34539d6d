"""The routes, by subject. Each module has an `add(app, site)`."""
