"""Who may use the console: logins and sessions."""
