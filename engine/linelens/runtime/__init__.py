"""The loop that decides. It never decodes a pixel, and never runs an inspector."""
