"""The ``portable`` section of the settings."""

import attrs

from omd_core import describe


@attrs.frozen
class PortableSettings:
    releases: str = describe(
        "The URL or folder that omd update reads. Empty: the one given to install.sh.", default=""
    )
