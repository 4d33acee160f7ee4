"""One module per DVC stage: read parameters, load, call, save."""
