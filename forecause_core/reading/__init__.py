"""A file becomes a table."""
