"""The inspectors that ship with linelens, one folder each."""
