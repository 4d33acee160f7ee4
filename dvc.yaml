# `rcnn init` and `rcnn train` write the stages from dataset to evaluate, and keep any others.
# Run `rcnn init` here if DVC misses a source file, as after an upgrade or on another machine.
stages:
  dataset:
    cmd: python -m rcnn stage dataset
    params: [method, data, dataset, watched.yaml: [dataset]]
    deps: ['${data.path}', rcnn/__init__.py, rcnn/__main__.py, rcnn/cli.py, 
        rcnn/commands/__init__.py, rcnn/commands/process.py, rcnn/commands/stage.py, 
        pipeline/__init__.py, pipeline/boxes.py, pipeline/data/__init__.py, pipeline/data/cells.py, 
        pipeline/data/checks.py, pipeline/data/class_lists.py, pipeline/data/classes.py, 
        pipeline/data/dataset.py, pipeline/data/folder.py, pipeline/data/formats/__init__.py, 
        pipeline/data/formats/coco.py, pipeline/data/formats/labelme.py, 
        pipeline/data/formats/table.py, pipeline/data/formats/voc.py, pipeline/data/formats/yolo.py, 
        pipeline/data/formats/yolo_settings.py, pipeline/data/images.py, pipeline/data/labels.py, 
        pipeline/data/layout.py, pipeline/data/limits.py, pipeline/data/lookup.py, 
        pipeline/data/photos.py, pipeline/data/problems.py, pipeline/data/raw.py, 
        pipeline/data/reading.py, pipeline/data/recognise.py, pipeline/data/records.py, 
        pipeline/data/setting_aside.py, pipeline/data/splits.py, pipeline/data/text.py, 
        pipeline/disk.py, pipeline/errors.py, pipeline/files.py, pipeline/fingerprint.py, 
        pipeline/forks.py, pipeline/learning/__init__.py, pipeline/learning/fitting.py, 
        pipeline/memory.py, pipeline/papers/__init__.py, pipeline/papers/forecast.py, 
        pipeline/parallel.py, pipeline/resolution.py, pipeline/settings/__init__.py, 
        pipeline/settings/frugal.py, pipeline/settings/papers.py, pipeline/settings/shared.py, 
        pipeline/store.py, rcnn/project/__init__.py, rcnn/project/documents.py, 
        rcnn/project/forecasting.py, rcnn/project/graph.py, rcnn/project/params.py, 
        rcnn/project/receipts.py, rcnn/project/runner.py, rcnn/project/schema.py, 
        rcnn/project/watching.py, stages/__init__.py, stages/dataset.py, stages/paths.py]
    outs: [cache/dataset, cache/receipts/dataset.json]
  proposals:
    cmd: python -m rcnn stage proposals
    params: [method, '${method}.proposals', quality, watched.yaml: [proposals]]
    deps: [cache/dataset/images.json, rcnn/__init__.py, rcnn/__main__.py, rcnn/cli.py, 
        rcnn/commands/__init__.py, rcnn/commands/process.py, rcnn/commands/stage.py, 
        pipeline/__init__.py, pipeline/arrays.py, pipeline/boxes.py, pipeline/cluster/__init__.py, 
        pipeline/cluster/address.py, pipeline/cluster/connecting.py, pipeline/cluster/jobs.py, 
        pipeline/cluster/spreading.py, pipeline/cluster/teams.py, pipeline/cluster/worker.py, 
        pipeline/data/__init__.py, pipeline/data/images.py, pipeline/data/limits.py, 
        pipeline/data/photos.py, pipeline/data/problems.py, pipeline/data/records.py, 
        pipeline/data/text.py, pipeline/disk.py, pipeline/errors.py, pipeline/files.py, 
        pipeline/fingerprint.py, pipeline/forks.py, pipeline/memory.py, pipeline/papers/__init__.py, 
        pipeline/papers/forecast.py, pipeline/parallel.py, pipeline/proposals/__init__.py, 
        pipeline/proposals/appearance.py, pipeline/proposals/fractions.py, 
        pipeline/proposals/given.py, pipeline/proposals/grouping.py, pipeline/proposals/modes.py, 
        pipeline/proposals/opencv.py, pipeline/proposals/ranking.py, 
        pipeline/proposals/segmentation.py, pipeline/proposals/selective_search.py, 
        pipeline/resolution.py, pipeline/settings/__init__.py, pipeline/settings/frugal.py, 
        pipeline/settings/papers.py, pipeline/settings/shared.py, pipeline/store.py, 
        pipeline/tables.py, rcnn/project/__init__.py, rcnn/project/documents.py, 
        rcnn/project/forecasting.py, rcnn/project/graph.py, rcnn/project/params.py, 
        rcnn/project/receipts.py, rcnn/project/runner.py, rcnn/project/schema.py, 
        rcnn/project/watching.py, stages/__init__.py, stages/paths.py, stages/proposals.py]
    outs: [cache/proposals/boxes.h5, cache/receipts/proposals.json]
  maps:
    cmd: python -m rcnn stage maps
    params: [method, '${method}.maps', quality, precision, watched.yaml: [maps]]
    deps: [cache/dataset/images.json, cache/dataset/resolution.json, rcnn/__init__.py, 
        rcnn/__main__.py, rcnn/cli.py, rcnn/commands/__init__.py, rcnn/commands/process.py, 
        rcnn/commands/stage.py, pipeline/__init__.py, pipeline/arrays.py, pipeline/boxes.py, 
        pipeline/cluster/__init__.py, pipeline/cluster/address.py, pipeline/cluster/connecting.py, 
        pipeline/cluster/jobs.py, pipeline/cluster/spreading.py, pipeline/cluster/teams.py, 
        pipeline/cluster/worker.py, pipeline/data/__init__.py, pipeline/data/images.py, 
        pipeline/data/labels.py, pipeline/data/limits.py, pipeline/data/photos.py, 
        pipeline/data/problems.py, pipeline/data/records.py, pipeline/data/text.py, 
        pipeline/detection/__init__.py, pipeline/detection/rules.py, pipeline/disk.py, 
        pipeline/errors.py, pipeline/feature_map.py, pipeline/files.py, pipeline/fingerprint.py, 
        pipeline/forks.py, pipeline/hdf5.py, pipeline/learning/__init__.py, 
        pipeline/learning/fitting.py, pipeline/memory.py, pipeline/networks/__init__.py, 
        pipeline/networks/backbone.py, pipeline/networks/device.py, pipeline/networks/dinov2.py, 
        pipeline/networks/kernels.py, pipeline/networks/layers.py, pipeline/networks/weights.py, 
        pipeline/nms.py, pipeline/papers/__init__.py, pipeline/papers/backbones.py, 
        pipeline/papers/forecast.py, pipeline/papers/frozen.py, pipeline/papers/network.py, 
        pipeline/papers/pooling.py, pipeline/papers/resizing.py, pipeline/papers/rpn.py, 
        pipeline/parallel.py, pipeline/resolution.py, pipeline/settings/__init__.py, 
        pipeline/settings/frugal.py, pipeline/settings/papers.py, pipeline/settings/shared.py, 
        pipeline/store.py, rcnn/project/__init__.py, rcnn/project/documents.py, 
        rcnn/project/forecasting.py, rcnn/project/graph.py, rcnn/project/params.py, 
        rcnn/project/receipts.py, rcnn/project/runner.py, rcnn/project/schema.py, 
        rcnn/project/watching.py, stages/__init__.py, stages/mapping.py, stages/maps.py, 
        stages/paths.py, stages/resuming.py]
    outs: [cache/maps, cache/receipts/maps.json]
  finetune:
    cmd: python -m rcnn stage finetune
    params: [method, '${method}.finetune', '${method}.maps', '${method}.proposals.source', quality, 
        precision, watched.yaml: [finetune]]
    deps: [cache/dataset/images.json, cache/dataset/train.json, cache/dataset/tested.json, 
        cache/proposals/boxes.h5, cache/maps, rcnn/__init__.py, rcnn/__main__.py, rcnn/cli.py, 
        rcnn/commands/__init__.py, rcnn/commands/process.py, rcnn/commands/stage.py, 
        pipeline/__init__.py, pipeline/arrays.py, pipeline/boxes.py, pipeline/checkpoint.py, 
        pipeline/cluster/__init__.py, pipeline/cluster/address.py, pipeline/data/__init__.py, 
        pipeline/data/images.py, pipeline/data/labels.py, pipeline/data/limits.py, 
        pipeline/data/photos.py, pipeline/data/problems.py, pipeline/data/records.py, 
        pipeline/data/text.py, pipeline/detection/__init__.py, pipeline/detection/calibration.py, 
        pipeline/detection/deciding.py, pipeline/detection/model.py, pipeline/detection/rescoring.py,
      pipeline/detection/rules.py, pipeline/detections.py, pipeline/disk.py, pipeline/errors.py, 
        pipeline/feature_map.py, pipeline/files.py, pipeline/fingerprint.py, pipeline/forks.py, 
        pipeline/hdf5.py, pipeline/learning/__init__.py, pipeline/learning/course.py, 
        pipeline/learning/examples.py, pipeline/learning/finetune.py, pipeline/learning/fitting.py, 
        pipeline/learning/inputs.py, pipeline/learning/lessons.py, pipeline/learning/loss_curve.py, 
        pipeline/learning/losses.py, pipeline/learning/optimiser.py, pipeline/learning/warming.py, 
        pipeline/learning/windows.py, pipeline/memory.py, pipeline/networks/__init__.py, 
        pipeline/networks/device.py, pipeline/networks/network.py, pipeline/networks/pooling.py, 
        pipeline/networks/weights.py, pipeline/networks/whitened.py, pipeline/networks/whitening.py, 
        pipeline/nms.py, pipeline/papers/__init__.py, pipeline/papers/backbones.py, 
        pipeline/papers/forecast.py, pipeline/papers/network.py, pipeline/papers/pooling.py, 
        pipeline/papers/resizing.py, pipeline/papers/rpn.py, pipeline/papers/sampling.py, 
        pipeline/papers/tuning.py, pipeline/parallel.py, pipeline/resolution.py, 
        pipeline/settings/__init__.py, pipeline/settings/frugal.py, pipeline/settings/papers.py, 
        pipeline/settings/shared.py, pipeline/store.py, pipeline/tables.py, rcnn/project/__init__.py,
      rcnn/project/documents.py, rcnn/project/forecasting.py, rcnn/project/graph.py, 
        rcnn/project/params.py, rcnn/project/receipts.py, rcnn/project/runner.py, 
        rcnn/project/schema.py, rcnn/project/watching.py, stages/__init__.py, stages/finetune.py, 
        stages/keeping.py, stages/paths.py, stages/resuming.py]
    outs: [cache/finetune, cache/receipts/finetune.json]
  features:
    cmd: python -m rcnn stage features
    params: [method, '${method}.features', precision]
    deps: [cache/dataset/images.json, cache/dataset/train.json, cache/proposals/boxes.h5, cache/maps,
      cache/finetune, rcnn/__init__.py, rcnn/__main__.py, rcnn/cli.py, rcnn/commands/__init__.py, 
        rcnn/commands/process.py, rcnn/commands/stage.py, pipeline/__init__.py, pipeline/arrays.py, 
        pipeline/boxes.py, pipeline/cluster/__init__.py, pipeline/cluster/address.py, 
        pipeline/cluster/connecting.py, pipeline/cluster/jobs.py, pipeline/cluster/spreading.py, 
        pipeline/cluster/teams.py, pipeline/cluster/worker.py, pipeline/data/__init__.py, 
        pipeline/data/images.py, pipeline/data/labels.py, pipeline/data/limits.py, 
        pipeline/data/photos.py, pipeline/data/problems.py, pipeline/data/records.py, 
        pipeline/data/text.py, pipeline/detection/__init__.py, pipeline/detection/calibration.py, 
        pipeline/detection/deciding.py, pipeline/detection/describing.py, 
        pipeline/detection/model.py, pipeline/detection/rescoring.py, pipeline/detection/rules.py, 
        pipeline/detections.py, pipeline/disk.py, pipeline/errors.py, pipeline/feature_map.py, 
        pipeline/files.py, pipeline/fingerprint.py, pipeline/forks.py, pipeline/hdf5.py, 
        pipeline/learning/__init__.py, pipeline/learning/examples.py, pipeline/learning/fitting.py, 
        pipeline/learning/lessons.py, pipeline/memory.py, pipeline/networks/__init__.py, 
        pipeline/networks/device.py, pipeline/networks/network.py, pipeline/networks/pooling.py, 
        pipeline/networks/whitened.py, pipeline/networks/whitening.py, pipeline/nms.py, 
        pipeline/papers/__init__.py, pipeline/papers/backbones.py, pipeline/papers/compressing.py, 
        pipeline/papers/describing.py, pipeline/papers/forecast.py, pipeline/papers/network.py, 
        pipeline/papers/pooling.py, pipeline/papers/resizing.py, pipeline/papers/rpn.py, 
        pipeline/parallel.py, pipeline/resolution.py, pipeline/settings/__init__.py, 
        pipeline/settings/frugal.py, pipeline/settings/papers.py, pipeline/settings/shared.py, 
        pipeline/store.py, pipeline/tables.py, rcnn/project/__init__.py, rcnn/project/documents.py, 
        rcnn/project/forecasting.py, rcnn/project/graph.py, rcnn/project/params.py, 
        rcnn/project/receipts.py, rcnn/project/runner.py, rcnn/project/schema.py, 
        rcnn/project/watching.py, stages/__init__.py, stages/describing.py, stages/features.py, 
        stages/keeping.py, stages/paths.py, stages/resuming.py]
    outs: [cache/features, cache/receipts/features.json]
  svm:
    cmd: python -m rcnn stage svm
    params: [method, '${method}.svm']
    deps: [cache/dataset/images.json, cache/dataset/train.json, cache/features/train.h5, 
        cache/features/rules.json, rcnn/__init__.py, rcnn/__main__.py, rcnn/cli.py, 
        rcnn/commands/__init__.py, rcnn/commands/process.py, rcnn/commands/stage.py, 
        pipeline/__init__.py, pipeline/arrays.py, pipeline/boxes.py, pipeline/checkpoint.py, 
        pipeline/data/__init__.py, pipeline/data/images.py, pipeline/data/labels.py, 
        pipeline/data/limits.py, pipeline/data/photos.py, pipeline/data/problems.py, 
        pipeline/data/records.py, pipeline/data/text.py, pipeline/detection/__init__.py, 
        pipeline/detection/rules.py, pipeline/disk.py, pipeline/errors.py, pipeline/files.py, 
        pipeline/fingerprint.py, pipeline/forks.py, pipeline/learning/__init__.py, 
        pipeline/learning/examples.py, pipeline/learning/newton.py, pipeline/learning/svm.py, 
        pipeline/memory.py, pipeline/papers/__init__.py, pipeline/papers/forecast.py, 
        pipeline/parallel.py, pipeline/resolution.py, pipeline/settings/__init__.py, 
        pipeline/settings/frugal.py, pipeline/settings/papers.py, pipeline/settings/shared.py, 
        pipeline/store.py, pipeline/tables.py, rcnn/project/__init__.py, rcnn/project/documents.py, 
        rcnn/project/forecasting.py, rcnn/project/graph.py, rcnn/project/params.py, 
        rcnn/project/receipts.py, rcnn/project/runner.py, rcnn/project/schema.py, 
        rcnn/project/watching.py, stages/__init__.py, stages/paths.py, stages/resuming.py, 
        stages/svm.py]
    outs: [cache/svm/svms.safetensors, cache/receipts/svm.json]
  bbox:
    cmd: python -m rcnn stage bbox
    params: [method, '${method}.bbox']
    deps: [cache/dataset/images.json, cache/dataset/train.json, cache/features/train.h5, 
        cache/features/rules.json, rcnn/__init__.py, rcnn/__main__.py, rcnn/cli.py, 
        rcnn/commands/__init__.py, rcnn/commands/process.py, rcnn/commands/stage.py, 
        pipeline/__init__.py, pipeline/arrays.py, pipeline/boxes.py, pipeline/checkpoint.py, 
        pipeline/data/__init__.py, pipeline/data/images.py, pipeline/data/labels.py, 
        pipeline/data/limits.py, pipeline/data/photos.py, pipeline/data/problems.py, 
        pipeline/data/records.py, pipeline/data/text.py, pipeline/detection/__init__.py, 
        pipeline/detection/rules.py, pipeline/disk.py, pipeline/errors.py, pipeline/files.py, 
        pipeline/fingerprint.py, pipeline/forks.py, pipeline/learning/__init__.py, 
        pipeline/learning/examples.py, pipeline/learning/ridge.py, pipeline/memory.py, 
        pipeline/papers/__init__.py, pipeline/papers/forecast.py, pipeline/parallel.py, 
        pipeline/resolution.py, pipeline/settings/__init__.py, pipeline/settings/frugal.py, 
        pipeline/settings/papers.py, pipeline/settings/shared.py, pipeline/store.py, 
        pipeline/tables.py, rcnn/project/__init__.py, rcnn/project/documents.py, 
        rcnn/project/forecasting.py, rcnn/project/graph.py, rcnn/project/params.py, 
        rcnn/project/receipts.py, rcnn/project/runner.py, rcnn/project/schema.py, 
        rcnn/project/watching.py, stages/__init__.py, stages/bbox.py, stages/paths.py, 
        stages/resuming.py]
    outs: [cache/bbox/regressors.safetensors, cache/receipts/bbox.json]
  detect:
    cmd: python -m rcnn stage detect
    params: [method, '${method}.detect', '${method}.proposals', quality]
    deps: [cache/dataset/images.json, cache/dataset/train.json, cache/maps/backbone.json, 
        cache/finetune/network.safetensors, cache/features/factors.safetensors, 
        cache/features/rules.json, cache/features/test.h5, cache/svm/svms.safetensors, 
        cache/bbox/regressors.safetensors, cache/dataset/calibration.json, 
        cache/finetune/taught.safetensors, rcnn/__init__.py, rcnn/__main__.py, rcnn/cli.py, 
        rcnn/commands/__init__.py, rcnn/commands/process.py, rcnn/commands/stage.py, 
        pipeline/__init__.py, pipeline/arrays.py, pipeline/boxes.py, pipeline/data/__init__.py, 
        pipeline/data/images.py, pipeline/data/labels.py, pipeline/data/limits.py, 
        pipeline/data/photos.py, pipeline/data/problems.py, pipeline/data/records.py, 
        pipeline/data/text.py, pipeline/detection/__init__.py, pipeline/detection/calibration.py, 
        pipeline/detection/deciding.py, pipeline/detection/model.py, pipeline/detection/rescoring.py,
      pipeline/detection/rules.py, pipeline/detection/saving.py, pipeline/detections.py, 
        pipeline/disk.py, pipeline/errors.py, pipeline/evaluation/__init__.py, 
        pipeline/evaluation/pooling.py, pipeline/evaluation/voc.py, pipeline/files.py, 
        pipeline/fingerprint.py, pipeline/forks.py, pipeline/learning/__init__.py, 
        pipeline/learning/calibrating.py, pipeline/learning/examples.py, 
        pipeline/learning/fitting.py, pipeline/learning/warming.py, pipeline/memory.py, 
        pipeline/nms.py, pipeline/papers/__init__.py, pipeline/papers/forecast.py, 
        pipeline/parallel.py, pipeline/resolution.py, pipeline/settings/__init__.py, 
        pipeline/settings/frugal.py, pipeline/settings/papers.py, pipeline/settings/shared.py, 
        pipeline/store.py, pipeline/tables.py, rcnn/project/__init__.py, rcnn/project/documents.py, 
        rcnn/project/forecasting.py, rcnn/project/graph.py, rcnn/project/params.py, 
        rcnn/project/receipts.py, rcnn/project/runner.py, rcnn/project/schema.py, 
        rcnn/project/watching.py, stages/__init__.py, stages/detect.py, stages/paths.py]
    outs: [cache/detect/detections.h5, results/model.safetensors, cache/receipts/detect.json]
  evaluate:
    cmd: python -m rcnn stage evaluate
    params: [method, quality]
    deps: [params.yaml, cache/dataset/images.json, cache/dataset/train.json, 
        cache/dataset/calibration.json, cache/dataset/test.json, cache/finetune/losses.safetensors, 
        cache/features/train.h5, cache/features/test.h5, cache/detect/detections.h5, 
        results/model.safetensors, rcnn/__init__.py, rcnn/__main__.py, rcnn/cli.py, 
        rcnn/commands/__init__.py, rcnn/commands/process.py, rcnn/commands/stage.py, 
        pipeline/__init__.py, pipeline/arrays.py, pipeline/boxes.py, pipeline/data/__init__.py, 
        pipeline/data/cells.py, pipeline/data/coco_export.py, pipeline/data/images.py, 
        pipeline/data/labels.py, pipeline/data/limits.py, pipeline/data/photos.py, 
        pipeline/data/problems.py, pipeline/data/records.py, pipeline/data/text.py, 
        pipeline/detection/__init__.py, pipeline/detection/calibration.py, 
        pipeline/detection/deciding.py, pipeline/detection/model.py, pipeline/detection/rescoring.py,
      pipeline/detection/rules.py, pipeline/detection/saving.py, pipeline/detections.py, 
        pipeline/disk.py, pipeline/drawing.py, pipeline/errors.py, pipeline/evaluation/__init__.py, 
        pipeline/evaluation/bootstrap.py, pipeline/evaluation/coco.py, 
        pipeline/evaluation/evidence.py, pipeline/evaluation/metrics.py, 
        pipeline/evaluation/mistakes.py, pipeline/evaluation/operating.py, 
        pipeline/evaluation/plots.py, pipeline/evaluation/pooling.py, pipeline/evaluation/recall.py, 
        pipeline/evaluation/second_opinion.py, pipeline/evaluation/sizes.py, 
        pipeline/evaluation/suspects.py, pipeline/evaluation/voc.py, pipeline/files.py, 
        pipeline/fingerprint.py, pipeline/forks.py, pipeline/memory.py, pipeline/nms.py, 
        pipeline/papers/__init__.py, pipeline/papers/forecast.py, pipeline/parallel.py, 
        pipeline/report/__init__.py, pipeline/report/advice.py, pipeline/report/charts.py, 
        pipeline/report/crops.py, pipeline/report/findings.py, pipeline/report/galleries.py, 
        pipeline/report/matrix.py, pipeline/report/page.py, pipeline/report/page.css, 
        pipeline/report/page.html, pipeline/report/page.parts.html, pipeline/report/spreadsheet.py, 
        pipeline/resolution.py, pipeline/settings/__init__.py, pipeline/settings/frugal.py, 
        pipeline/settings/papers.py, pipeline/settings/shared.py, pipeline/store.py, 
        pipeline/tables.py, rcnn/project/__init__.py, rcnn/project/documents.py, 
        rcnn/project/forecasting.py, rcnn/project/graph.py, rcnn/project/params.py, 
        rcnn/project/receipts.py, rcnn/project/runner.py, rcnn/project/schema.py, 
        rcnn/project/watching.py, stages/__init__.py, stages/curve_file.py, stages/evaluate.py, 
        stages/paths.py]
    outs: [results/report.html, results/suspects.csv, cache/receipts/evaluate.json]
    metrics:
    - results/metrics.json:
        cache: false
    plots:
    - results/pr.csv:
        cache: false
        x: recall
        y: precision
    - results/proposal_recall.csv:
        cache: false
        x: iou
        y: recall
    - results/pr.png:
        cache: false
    - results/detections.jpg:
        cache: false
