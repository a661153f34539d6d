"""From a delivered frame to its recorded verdicts. Nothing here decodes a pixel."""
