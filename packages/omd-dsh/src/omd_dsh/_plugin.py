"""Entry point: describes the package without importing it."""
