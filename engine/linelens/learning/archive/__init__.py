"""The frames that are kept on disk, for reviews and for retraining."""
