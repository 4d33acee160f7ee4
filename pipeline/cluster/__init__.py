"""Per-image work, on this machine or spread over a Ray cluster."""
