"""Runs before every command, so it imports only the cheapest parts of the standard library."""

FAILURE = "omd-sandbox: "
DENIAL = "[sandbox] "
# The other devices stay shut under Landlock: the user's terminals are among them.
DEVICES = ("null", "zero", "full", "random", "urandom", "tty")
TEMP_PREFIX = "omd-sandbox-"
WRAPPED = "OMD_WRAPPED_"
