"""The backbone and the small network that runs on its maps."""
