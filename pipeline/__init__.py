"""The computations. Nothing here knows of DVC or of the command line."""
