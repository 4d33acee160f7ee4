dataset: []
proposals: []
maps: []
