"""The routes of set-up. What they need is imported on first use, as the start waits for this."""
