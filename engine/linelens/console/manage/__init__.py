"""The Manage page: users, qualification, reports, products and backups."""
