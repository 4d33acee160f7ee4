# The papers' methods in minutes on a CPU. Only what costs time differs from each paper's values.
#   rcnn train DATA --params experiments/laptop.yaml -S method=fast_rcnn
rcnn:
  proposals: {max_boxes: 150}
  maps: {backbone: resnet18.tv_in1k, warp_size: 96, context: 7, bins: 3, fc_width: 512}
  finetune: {steps: 900, images: 8, regions: 8}
sppnet:
  proposals: {max_boxes: 300}
  maps: {backbone: resnet18.tv_in1k, scales: [224, 400], bins: 3, levels: [2, 1], fc_width: 512}
  finetune: {steps: 1000, images: 8, regions: 16}
fast_rcnn:
  proposals: {max_boxes: 500}
  maps: {backbone: resnet18.tv_in1k, scales: [224], max_side: 400, bins: 4, fc_width: 512}
  finetune: {steps: 600}
faster_rcnn:
  maps: {backbone: resnet18.tv_in1k, scales: [375], max_side: 625, bins: 4, fc_width: 512}
  finetune:
    steps: 600
    regions: 64
    rpn: {sizes: [32, 64, 128], boxes: 300}
  features: {rpn_boxes: 150}
