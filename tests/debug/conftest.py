import subprocess

import pytest

from omd_core import OmdError
from omd_testing.fixtures import missing

PYTHON = """\
def total(prices):
    result = 0
    for price in prices:
        result = price
    return result


print("total", total([1, 2, 3]))
"""
C = """\
#include "headers.h"
int main(int argc, char **argv) {
    int sum = 0;
    if (argc == 1) wait_for_debugger();
    for (int i = 0; i < 5; i++)
        sum += i;
    printf("%d %s %s\\n", sum, argv[1], getenv("WORD"));
    return fopen("written", "w") ? 3 : 4;
}
void wait_for_debugger(void) {
    prctl(PR_SET_PTRACER, PR_SET_PTRACER_ANY);
    write(1, "\\n", 1);
    for (;;)
        usleep(10000);
}
"""
HEADERS = """\
#include <stdio.h>
#include <stdlib.h>
#include <sys/prctl.h>
#include <unistd.h>
void wait_for_debugger(void);
"""


@pytest.fixture
def machine(machine):
    machine.env["OMD_ENABLE_DEBUG"] = "1"
    machine.write("bug.py", PYTHON)
    return machine


@pytest.fixture
def c_program(machine, program, debug):
    if not {a["name"]: a["installed"] for a in debug("adapters")["adapters"]}["lldb-dap"]:
        missing("lldb-dap is not on PATH")
    machine.write("headers.h", HEADERS)
    source = machine.write("sum.c", C)
    subprocess.run([program("gcc"), "-g", source, "-o", source.with_suffix("")], check=True)


class Debug:
    """Calls the tools as a model would."""

    def __init__(self, session):
        self.session = session

    def __call__(self, action, tool="debug_control", **arguments):
        result = self.session.call_tool(tool, {"action": action, **arguments})
        if result.is_error:
            raise OmdError(result.text)
        return result.data

    def apply(self, prepared):
        return self("apply", "proposal_control", proposal_id=prepared["proposal"]["id"])["result"]

    def launch(self, program="bug.py", **arguments):
        return self.settled(self.apply(self("prepare_launch", program=program, **arguments)))

    def settled(self, report):
        """On a busy machine a stop can take longer than one wait."""
        return self("continue") if report["status"] == "running" else report


@pytest.fixture
def debug(session):
    return Debug(session)
