"""Runs before every command, so it imports only the cheapest parts of the standard library."""

FAILURE = "omd-sandbox: "
DENIAL = "[sandbox] "
# The other devices stay shut under Landlock: the user's terminals are among them.
DEVICES = ("null", "zero", "full", "random", "urandom", "tty")
PROCESSES, SHARED_MEMORY = "/proc", "/dev/shm"
TEMP_PREFIX = "omd-sandbox-"
WRAPPED = "OMD_WRAPPED_"
FROZEN = (
    "is read-only: a rule of the user's says so, or their own skills or settings link to it. "
    "For such a link, propose sandbox_control (prepare_open, writable) with its whole target. "
    "If Git could not update it, it shows as changed: do not commit that."
)
