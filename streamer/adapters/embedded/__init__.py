"""The service on its own: events by HTTP, state in SQLite."""
