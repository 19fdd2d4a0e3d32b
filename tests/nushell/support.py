"""The real Nushell, from its makers' npm package."""

import os
import platform
import shutil

import pytest

from omd_core import App, OmdError
from omd_node import NpmPackage, install
from omd_testing.fixtures import missing

PACKAGE = NpmPackage(
    "@nushell/linux-x64",
    "0.115.1",
    "sha512-w6eMwPZJ/JqIEq2BgUif71fzBuNFxA1xvrIshC+bQYq44x2PgOE+x1IX+URNUBQSkCLAY9ze2Egec00RMyDtMA==",
)


@pytest.fixture(scope="session")
def nu_path(tmp_path_factory):
    if (platform.system(), platform.machine()) != ("Linux", "x86_64"):
        return shutil.which("nu") or missing("nu is not on PATH")
    with App({**os.environ, "DSH_HOME": str(tmp_path_factory.mktemp("home"))}) as app:
        try:
            return str(install(app, "nushell", [PACKAGE]) / f"node_modules/{PACKAGE.name}/bin/nu")
        except OmdError as error:
            return missing(str(error))


@pytest.fixture
def nu(machine, nu_path):
    machine.env["DSH_NU_PATH"] = nu_path
    return nu_path
