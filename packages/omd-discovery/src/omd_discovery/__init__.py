"""Search every capability by meaning and words, and record what is missing."""
