"""Products that are taught in the console: their pictures and files, and the teaching."""
