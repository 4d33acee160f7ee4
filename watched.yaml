dataset: []
maps: []
