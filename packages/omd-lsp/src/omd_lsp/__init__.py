"""Code navigation and a recoverable rename, through language servers."""
