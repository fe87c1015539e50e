"""What a search and a scan return."""
