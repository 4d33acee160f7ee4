dataset: []
proposals: []
maps: []
finetune: []
