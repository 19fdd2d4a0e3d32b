"""Persistent Python and JavaScript kernels that run in the session's sandbox."""
