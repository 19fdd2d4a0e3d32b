"""The pluggy markers."""

import pluggy

hookspec = pluggy.HookspecMarker("omd")
hookimpl = pluggy.HookimplMarker("omd")
