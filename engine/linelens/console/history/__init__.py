"""The console's own index of the journal, and the searches and charts made from it."""
