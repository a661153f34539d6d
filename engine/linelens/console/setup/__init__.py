"""Setting up stations in the browser: drafts, uploads, live pictures and revisions."""
