"""What every part stands on: errors, logging, validation, the home and the event loop."""
