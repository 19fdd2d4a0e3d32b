"""Runs before every command, so it imports only the cheapest parts of the standard library."""

FAILURE = "omd-sandbox: "
