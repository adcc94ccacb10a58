"""The operator's console: a subscriber that serves web pages."""
