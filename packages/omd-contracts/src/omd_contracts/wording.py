"""Points a person in the browser to its way of doing what a message names a terminal command for.

For notices and errors only. A review, or content that a command prints, stays exact.
"""

import re

from omd_core import App

from .hooks import omd_bridge_methods

_SLASH_FORMS = {
    r"omd proposals (?:approve|show) (?=proposal-)": "/omd-proposals ",
    r"omd proposals(?: list)?(?=`)": "/omd-proposals",
    r"omd trust add(?: \.)?(?=`)": "/omd-trust",
    r"omd eval (?=(?:ablate|quick|diff|run|resume|show|stop|files)\b)": "/omd-eval ",
    r"omd improve --(?=show|stop)": "/omd-improve ",
    r"omd improve(?=`|$)": "/omd-improve",
    r"omd lessons (?=retire)": "/omd-lessons ",
    r"omd mcp allow ": "/omd-mcp activate ",
    r"omd next --(?=dismiss)": "/omd-opt ",
    r"omd next(?=`)": "/omd-opt",
}
_PLACES = {
    r"proposals(?: list| (?:approve|show) proposal-\d+)?|trust add(?: \.)?": "Inbox",
    r"trust remove(?: [^`\n]+$)?|(?:mcp allow|lessons retire) \S*\w": "Library",
    r"eval mine(?: --\w+ [A-Z]+)?": "Experiments > Tasks",
    r"eval (?:capture|sessions)": "Experiments > Recent work",
    r"eval (?:show|resume|stop) [\w-]+|improve --(?:show|stop)": "Experiments",
    r"next(?: --dismissed)?|call \w+ '\{.*\}'": "Next",
    r"doctor|trust detach": "Health",
    r"setup(?: search-model)?": "Health > Downloads and set-up",
    r"plugins(?: disable [\w.-]*\w)?": "Health > Packages",
}


def for_the_chat(app: App, message: str) -> str:
    """Names a slash command, or else a place in the panel if there is a panel."""
    message = _with_slash_commands(message)
    return _with_places(message) if "panel" in app.named(omd_bridge_methods) else message


def for_the_panel(message: str) -> str:
    """Names a place in the panel, or else a slash command."""
    return _with_slash_commands(_with_places(message))


def _with_slash_commands(message: str) -> str:
    for terminal, slash in _SLASH_FORMS.items():
        message = re.sub(rf"(?m)(?<![\w/-]){terminal}", slash, message)
    return message


def _with_places(message: str) -> str:
    for words, place in _PLACES.items():
        command = rf"(?<![\w/-])(?:`omd (?:{words})`|omd (?:{words})(?=[.,;)]|$))"
        for verb, instead in (("Run:? ", "Use "), (r"\brun:? ", "use "), ("", "")):
            message = re.sub(f"(?m){verb}{command}", f"{instead}OMD > {place}", message)
    return message
