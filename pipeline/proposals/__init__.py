"""Region proposals that need no training."""
