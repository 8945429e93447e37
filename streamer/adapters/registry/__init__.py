"""Schema Registry: fetching schemas, and keeping them."""
