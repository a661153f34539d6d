"""Notices when a station's light, focus or confidence has moved."""
