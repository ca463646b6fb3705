"""The random walk's linear algebra, on plain arrays."""
