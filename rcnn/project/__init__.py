"""Projects: their parameters, their DVC graph, and running their stages."""
