"""One adapter for each agent. They use only ``omd_interop.adapter``."""
