"""A first-run tour of the whole loop, with a scripted model and no API key."""
