"""Worker processes, and how work is spread over them."""
