# Edit, then run `dvc repro` or `rcnn train`. Only the stages affected run again.
method: frugal_rcnn  # its settings are in its block
quality: balanced  # time against accuracy (fast | balanced | best)
device: auto  # changing it reruns no network (auto | cpu | cuda | mps)
precision: auto  # auto is the fastest on the device (auto | float32 | bfloat16)
store: cache/store  # folder of reusable results; RCNN_STORE overrides it

data:  # Where the images and labels are.
  path: data/sample  # a folder or a label file
  train: auto  # split to learn from; join several with +
  test: auto  # split to score on
  format: auto  # of labels (auto | voc | coco | yolo | labelme | csv)

dataset:  # How they are checked and split.
  on_error: stop  # at faulty images (stop | skip)
  test_share: 0.2  # held out if there is no test split
  seed: 0  # picks the images held out

frugal_rcnn:  # The default method, by stage.
  proposals:  # Selective Search.
    mode: fast  # later ones find more, slower (single | fast | quality)
    max_boxes: 32  # best boxes kept per image
    seed: 0  # reorders close calls
  maps:  # The frozen backbone.
    backbone: vit_small_patch14_dinov2.lvd142m  # timm's name
    weights: null  # folder with model.safetensors; null downloads it
    patches: auto  # 14-pixel cells per image; auto follows quality
  finetune:  # The region proposal network (RPN) and the head.
    steps: auto  # auto follows quality and the number of images
    learning_rate: 0.0015  # at its peak
    weight_decay: 1.0  # decoupled, as in AdamW
    seed: 0  # of the first weights, the order and the augmentation
  features:  # The regions that are scored.
    regions: both  # their source (both | rpn | selective_search)
    rpn_boxes: auto  # per image; auto follows how crowded the training images are
  svm:  # A linear SVM per class.
    C: 0.0001  # higher fits the training regions closer
    positive_iou: 0.6  # regions from this overlap up are positives
    negative_iou: 0.4  # regions under this overlap are negatives
    cache_size: 10000  # negatives held per class
    max_passes: 8  # rounds of hard-negative mining
  bbox:  # A ridge regressor of boxes per class.
    ridge: 5000.0  # penalty; higher keeps closer to the head's boxes
    min_iou: 0.6  # regions from this overlap up are learned from
  detect:  # From scored regions to detections.
    head_share: 0.7  # of the score; the rest is the SVM's
    nms_iou: 0.45  # a box overlapping a surer one by more is dropped
    min_score: 0.002  # lower scores are never reported
    max_detections: auto  # per image; auto is 100, or more for crowded images
