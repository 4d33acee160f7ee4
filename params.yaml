# Edit, then run `dvc repro` or `rcnn train`. Only the stages affected run again.
method: frugal_rcnn  # each has a block below (frugal_rcnn | rcnn | sppnet | fast_rcnn | faster_rcnn)
quality: balanced  # frugal_rcnn's time against accuracy (fast | balanced | best)
device: auto  # changing it reruns no network (auto | cpu | cuda | mps)
precision: auto  # auto is the fastest on the device (auto | float32 | bfloat16 | int8)
store: cache/store  # folder of reusable results; RCNN_STORE overrides it
cluster: none  # HOST:PORT of a Ray cluster; RCNN_CLUSTER overrides it

data:  # Where the images and labels are.
  path: data/sample  # a folder or a label file
  train: auto  # split to learn from; join several with +
  test: auto  # split to score on
  format: auto  # of labels (auto | voc | coco | yolo | labelme | csv)

dataset:  # How they are checked and split.
  on_error: stop  # at faulty images (stop | skip)
  test_share: 0.2  # held out if there is no test split
  calibration_share: 0.1  # of the training images, set aside to fit probabilities and thresholds
  seed: 0  # picks the images held out

frugal_rcnn:  # The default method, by stage.
  proposals:  # Boxes that may hold an object.
    source: selective_search  # none leaves them to the RPN (selective_search | opencv | file | none)
    file: null  # your own boxes, as `rcnn propose` writes them
    mode: auto  # single, fast or quality find more in turn; auto follows quality
    max_boxes: 32  # best boxes kept per image
    seed: 0  # reorders close calls
  maps:  # The frozen backbone.
    backbone: auto  # timm's name of a DINOv2; auto follows quality
    weights: null  # folder with model.safetensors; null downloads it
    patches: auto  # 14-pixel cells per image; auto follows quality and the objects' sizes
    cell_pixels: auto  # more cells, in tiles, where one would be wider; auto follows the objects' sizes
  finetune:  # The region proposal network (RPN) and the head.
    steps: auto  # auto follows quality and the number of images and boxes
    learning_rate: auto  # at its peak; auto follows quality
    weight_decay: 1.0  # decoupled, as in AdamW
    seed: 0  # of the first weights, the order and the augmentation
    start: null  # a model to go on from, in fewer steps; see train --warm
  features:  # The regions that are scored.
    regions: both  # their source (both | rpn | selective_search)
    rpn_boxes: auto  # per image; auto follows how large and crowded the training images are
  svm:  # A linear SVM per class.
    C: 0.004  # higher fits the training regions closer
    full_class: 100  # a class with more boxes gets a lower C, in proportion; null gives all the same
    positive_iou: 0.5  # regions from this overlap up are positives
    negative_iou: 0.4  # regions under this overlap are negatives
    loss: squared_hinge  # of a region (squared_hinge | hinge)
    positive_weight: 1.0  # of a positive's loss
    feature_norm: null  # vectors are scaled to this mean length; null leaves them
    cache_size: 10000  # negatives held per class
    max_passes: 8  # rounds of hard-negative mining
  bbox:  # A ridge regressor of boxes per class.
    ridge: 5000.0  # penalty; higher corrects the boxes less
    feature_norm: null  # vectors are scaled to this mean length; null leaves them
    min_iou: 0.6  # regions from this overlap up are learned from
  detect:  # From scored regions to detections.
    nms_iou: 0.5  # a box overlapping a surer one by more is dropped
    nms_softness: 0.3  # instead, its score fades from this far under nms_iou to as far over it
    min_score: 0.002  # regions with lower raw scores are dropped
    max_detections: auto  # per image; auto is 100, or more for crowded images
    head_share: 0.5  # of the score; the rest is the SVM's
    agreement: 0.3  # favours a box that many regions are moved to
    rivalry: 0.3  # lowers a region's scores behind its best class

rcnn:  # R-CNN (Girshick et al. 2014).
  proposals:  # Boxes that may hold an object.
    source: selective_search  # none leaves them to the RPN (selective_search | opencv | file | none)
    file: null  # your own boxes, as `rcnn propose` writes them
    mode: fast  # single, fast or quality find more in turn; auto follows quality
    max_boxes: 2000  # best boxes kept per image
    seed: 0  # reorders close calls
  maps:  # The backbone, and how a region is cut from it.
    backbone: vgg16.tv_in1k  # timm's name, or alexnet with weights
    weights: null  # a safetensors file or its folder; null downloads it
    pooling: warp  # of pixels, or of the map (warp | pyramid | roi)
    warp_size: 227  # side of a warped region, in pixels
    context: 16  # pixels of surroundings on each side of it
    scales: [600]  # short sides of the image, unless warping
    max_side: 1000  # limit on its long side
    bins: auto  # pool5's grid; auto is 7, or 6 for alexnet
    levels: [3, 2, 1]  # the pyramid's further grids
    fc_width: 1024  # of fc6 and fc7, where the backbone has none
    cache: false  # keep each image's maps; the convolutions cannot then be tuned
  finetune:  # Training the network, by SGD.
    tuned: all  # layers (all | upper | fully_connected | none)
    steps: 70000  # of SGD
    images: 32  # per step
    regions: 4  # per image of a step
    object_share: 0.25  # of those, at most
    object_iou: 0.5  # regions from this overlap up are objects
    background_iou: 0.0  # the others from this up are background
    flips: true  # mirror half of the images
    box_loss: false  # also learn each class's offsets, by smooth L1
    learning_rate: 0.001  # at first; twice that for biases
    last_layer_gain: 10.0  # the classifier's rate over that
    drop_every: 0.286  # share of the steps after which the rate falls tenfold
    momentum: 0.9  # of SGD
    weight_decay: 0.0005  # not of biases
    seed: 0  # of the new layers and the sampling
    rpn:  # The region proposal network, used where proposals.source is none.
      sizes: [128, 256, 512]  # of the anchors, in scaled pixels
      ratios: [0.5, 1.0, 2.0]  # their heights over their widths
      positive_iou: 0.7  # anchors from this overlap up are objects
      negative_iou: 0.3  # anchors under this overlap are background
      anchors: 256  # learned from per image, up to half of them objects
      nms_iou: 0.7  # among proposals
      boxes: 2000  # proposals per training image
  features:  # What is kept of each region, besides the network's own scores and offsets.
    layer: fc7  # for the SVMs (pool5 | fc6 | fc7 | none)
    box_layer: pool5  # for ridge regression (pool5 | fc6 | fc7 | none)
    rpn_boxes: 300  # the RPN's proposals per image
    svd: []  # ranks to cut fc6 and fc7 to, such as [1024, 256]
  svm:  # A linear SVM per class.
    C: 0.001  # higher fits the training regions closer
    full_class: null  # a class with more boxes gets a lower C, in proportion; null gives all the same
    positive_iou: 1.0  # regions from this overlap up are positives
    negative_iou: 0.3  # regions under this overlap are negatives
    loss: hinge  # of a region (squared_hinge | hinge)
    positive_weight: 2.0  # of a positive's loss
    feature_norm: 20.0  # vectors are scaled to this mean length; null leaves them
    cache_size: 20000  # negatives held per class
    max_passes: 1  # rounds of hard-negative mining
  bbox:  # A ridge regressor of boxes per class.
    ridge: 1000.0  # penalty; higher corrects the boxes less
    feature_norm: 20.0  # vectors are scaled to this mean length; null leaves them
    min_iou: 0.6  # regions from this overlap up are learned from
  detect:  # From scored regions to detections.
    nms_iou: 0.3  # a box overlapping a surer one by more is dropped
    nms_softness: 0.0  # instead, its score fades from this far under nms_iou to as far over it
    min_score: 0.002  # regions with lower raw scores are dropped
    max_detections: auto  # per image; auto is 100, or more for crowded images
    classifier: svm  # gives the scores (svm | softmax)
    regressor: ridge  # refines the boxes (ridge | network | none)

sppnet:  # SPPnet (He et al. 2014).
  proposals:  # Boxes that may hold an object.
    source: selective_search  # none leaves them to the RPN (selective_search | opencv | file | none)
    file: null  # your own boxes, as `rcnn propose` writes them
    mode: fast  # single, fast or quality find more in turn; auto follows quality
    max_boxes: 2000  # best boxes kept per image
    seed: 0  # reorders close calls
  maps:  # The backbone, and how a region is cut from it.
    backbone: vgg16.tv_in1k  # timm's name, or alexnet with weights
    weights: null  # a safetensors file or its folder; null downloads it
    pooling: pyramid  # of pixels, or of the map (warp | pyramid | roi)
    warp_size: 227  # side of a warped region, in pixels
    context: 16  # pixels of surroundings on each side of it
    scales: [480, 576, 688, 864, 1200]  # short sides of the image, unless warping
    max_side: 2000  # limit on its long side
    bins: auto  # pool5's grid; auto is 7, or 6 for alexnet
    levels: [3, 2, 1]  # the pyramid's further grids
    fc_width: 1024  # of fc6 and fc7, where the backbone has none
    cache: true  # keep each image's maps; the convolutions cannot then be tuned
  finetune:  # Training the network, by SGD.
    tuned: fully_connected  # layers (all | upper | fully_connected | none)
    steps: 90000  # of SGD
    images: 32  # per step
    regions: 4  # per image of a step
    object_share: 0.25  # of those, at most
    object_iou: 0.5  # regions from this overlap up are objects
    background_iou: 0.1  # the others from this up are background
    flips: false  # mirror half of the images
    box_loss: false  # also learn each class's offsets, by smooth L1
    learning_rate: 0.001  # at first; twice that for biases
    last_layer_gain: 1.0  # the classifier's rate over that
    drop_every: 0.334  # share of the steps after which the rate falls tenfold
    momentum: 0.9  # of SGD
    weight_decay: 0.0005  # not of biases
    seed: 0  # of the new layers and the sampling
    rpn:  # The region proposal network, used where proposals.source is none.
      sizes: [128, 256, 512]  # of the anchors, in scaled pixels
      ratios: [0.5, 1.0, 2.0]  # their heights over their widths
      positive_iou: 0.7  # anchors from this overlap up are objects
      negative_iou: 0.3  # anchors under this overlap are background
      anchors: 256  # learned from per image, up to half of them objects
      nms_iou: 0.7  # among proposals
      boxes: 2000  # proposals per training image
  features:  # What is kept of each region, besides the network's own scores and offsets.
    layer: fc7  # for the SVMs (pool5 | fc6 | fc7 | none)
    box_layer: pool5  # for ridge regression (pool5 | fc6 | fc7 | none)
    rpn_boxes: 300  # the RPN's proposals per image
    svd: []  # ranks to cut fc6 and fc7 to, such as [1024, 256]
  svm:  # A linear SVM per class.
    C: 0.001  # higher fits the training regions closer
    full_class: null  # a class with more boxes gets a lower C, in proportion; null gives all the same
    positive_iou: 1.0  # regions from this overlap up are positives
    negative_iou: 0.3  # regions under this overlap are negatives
    loss: hinge  # of a region (squared_hinge | hinge)
    positive_weight: 2.0  # of a positive's loss
    feature_norm: 20.0  # vectors are scaled to this mean length; null leaves them
    cache_size: 20000  # negatives held per class
    max_passes: 1  # rounds of hard-negative mining
  bbox:  # A ridge regressor of boxes per class.
    ridge: 4000.0  # penalty; higher corrects the boxes less
    feature_norm: 20.0  # vectors are scaled to this mean length; null leaves them
    min_iou: 0.5  # regions from this overlap up are learned from
  detect:  # From scored regions to detections.
    nms_iou: 0.3  # a box overlapping a surer one by more is dropped
    nms_softness: 0.0  # instead, its score fades from this far under nms_iou to as far over it
    min_score: 0.002  # regions with lower raw scores are dropped
    max_detections: auto  # per image; auto is 100, or more for crowded images
    classifier: svm  # gives the scores (svm | softmax)
    regressor: ridge  # refines the boxes (ridge | network | none)

fast_rcnn:  # Fast R-CNN (Girshick 2015).
  proposals:  # Boxes that may hold an object.
    source: selective_search  # none leaves them to the RPN (selective_search | opencv | file | none)
    file: null  # your own boxes, as `rcnn propose` writes them
    mode: fast  # single, fast or quality find more in turn; auto follows quality
    max_boxes: 2000  # best boxes kept per image
    seed: 0  # reorders close calls
  maps:  # The backbone, and how a region is cut from it.
    backbone: vgg16.tv_in1k  # timm's name, or alexnet with weights
    weights: null  # a safetensors file or its folder; null downloads it
    pooling: roi  # of pixels, or of the map (warp | pyramid | roi)
    warp_size: 227  # side of a warped region, in pixels
    context: 16  # pixels of surroundings on each side of it
    scales: [600]  # short sides of the image, unless warping
    max_side: 1000  # limit on its long side
    bins: auto  # pool5's grid; auto is 7, or 6 for alexnet
    levels: [3, 2, 1]  # the pyramid's further grids
    fc_width: 1024  # of fc6 and fc7, where the backbone has none
    cache: false  # keep each image's maps; the convolutions cannot then be tuned
  finetune:  # Training the network, by SGD.
    tuned: upper  # layers (all | upper | fully_connected | none)
    steps: 40000  # of SGD
    images: 2  # per step
    regions: 64  # per image of a step
    object_share: 0.25  # of those, at most
    object_iou: 0.5  # regions from this overlap up are objects
    background_iou: 0.1  # the others from this up are background
    flips: true  # mirror half of the images
    box_loss: true  # also learn each class's offsets, by smooth L1
    learning_rate: 0.001  # at first; twice that for biases
    last_layer_gain: 1.0  # the classifier's rate over that
    drop_every: 0.75  # share of the steps after which the rate falls tenfold
    momentum: 0.9  # of SGD
    weight_decay: 0.0005  # not of biases
    seed: 0  # of the new layers and the sampling
    rpn:  # The region proposal network, used where proposals.source is none.
      sizes: [128, 256, 512]  # of the anchors, in scaled pixels
      ratios: [0.5, 1.0, 2.0]  # their heights over their widths
      positive_iou: 0.7  # anchors from this overlap up are objects
      negative_iou: 0.3  # anchors under this overlap are background
      anchors: 256  # learned from per image, up to half of them objects
      nms_iou: 0.7  # among proposals
      boxes: 2000  # proposals per training image
  features:  # What is kept of each region, besides the network's own scores and offsets.
    layer: none  # for the SVMs (pool5 | fc6 | fc7 | none)
    box_layer: none  # for ridge regression (pool5 | fc6 | fc7 | none)
    rpn_boxes: 300  # the RPN's proposals per image
    svd: []  # ranks to cut fc6 and fc7 to, such as [1024, 256]
  svm:  # A linear SVM per class.
    C: 0.001  # higher fits the training regions closer
    full_class: null  # a class with more boxes gets a lower C, in proportion; null gives all the same
    positive_iou: 1.0  # regions from this overlap up are positives
    negative_iou: 0.3  # regions under this overlap are negatives
    loss: hinge  # of a region (squared_hinge | hinge)
    positive_weight: 2.0  # of a positive's loss
    feature_norm: 20.0  # vectors are scaled to this mean length; null leaves them
    cache_size: 20000  # negatives held per class
    max_passes: 1  # rounds of hard-negative mining
  bbox:  # A ridge regressor of boxes per class.
    ridge: 1000.0  # penalty; higher corrects the boxes less
    feature_norm: 20.0  # vectors are scaled to this mean length; null leaves them
    min_iou: 0.6  # regions from this overlap up are learned from
  detect:  # From scored regions to detections.
    nms_iou: 0.3  # a box overlapping a surer one by more is dropped
    nms_softness: 0.0  # instead, its score fades from this far under nms_iou to as far over it
    min_score: 0.002  # regions with lower raw scores are dropped
    max_detections: auto  # per image; auto is 100, or more for crowded images
    classifier: softmax  # gives the scores (svm | softmax)
    regressor: network  # refines the boxes (ridge | network | none)

faster_rcnn:  # Faster R-CNN (Ren et al. 2015).
  proposals:  # Boxes that may hold an object.
    source: none  # none leaves them to the RPN (selective_search | opencv | file | none)
    file: null  # your own boxes, as `rcnn propose` writes them
    mode: fast  # single, fast or quality find more in turn; auto follows quality
    max_boxes: 2000  # best boxes kept per image
    seed: 0  # reorders close calls
  maps:  # The backbone, and how a region is cut from it.
    backbone: vgg16.tv_in1k  # timm's name, or alexnet with weights
    weights: null  # a safetensors file or its folder; null downloads it
    pooling: roi  # of pixels, or of the map (warp | pyramid | roi)
    warp_size: 227  # side of a warped region, in pixels
    context: 16  # pixels of surroundings on each side of it
    scales: [600]  # short sides of the image, unless warping
    max_side: 1000  # limit on its long side
    bins: auto  # pool5's grid; auto is 7, or 6 for alexnet
    levels: [3, 2, 1]  # the pyramid's further grids
    fc_width: 1024  # of fc6 and fc7, where the backbone has none
    cache: false  # keep each image's maps; the convolutions cannot then be tuned
  finetune:  # Training the network, by SGD.
    tuned: upper  # layers (all | upper | fully_connected | none)
    steps: 70000  # of SGD
    images: 2  # per step
    regions: 128  # per image of a step
    object_share: 0.25  # of those, at most
    object_iou: 0.5  # regions from this overlap up are objects
    background_iou: 0.0  # the others from this up are background
    flips: true  # mirror half of the images
    box_loss: true  # also learn each class's offsets, by smooth L1
    learning_rate: 0.001  # at first; twice that for biases
    last_layer_gain: 1.0  # the classifier's rate over that
    drop_every: 0.714  # share of the steps after which the rate falls tenfold
    momentum: 0.9  # of SGD
    weight_decay: 0.0005  # not of biases
    seed: 0  # of the new layers and the sampling
    rpn:  # The region proposal network, used where proposals.source is none.
      sizes: [128, 256, 512]  # of the anchors, in scaled pixels
      ratios: [0.5, 1.0, 2.0]  # their heights over their widths
      positive_iou: 0.7  # anchors from this overlap up are objects
      negative_iou: 0.3  # anchors under this overlap are background
      anchors: 256  # learned from per image, up to half of them objects
      nms_iou: 0.7  # among proposals
      boxes: 2000  # proposals per training image
  features:  # What is kept of each region, besides the network's own scores and offsets.
    layer: none  # for the SVMs (pool5 | fc6 | fc7 | none)
    box_layer: none  # for ridge regression (pool5 | fc6 | fc7 | none)
    rpn_boxes: 300  # the RPN's proposals per image
    svd: []  # ranks to cut fc6 and fc7 to, such as [1024, 256]
  svm:  # A linear SVM per class.
    C: 0.001  # higher fits the training regions closer
    full_class: null  # a class with more boxes gets a lower C, in proportion; null gives all the same
    positive_iou: 1.0  # regions from this overlap up are positives
    negative_iou: 0.3  # regions under this overlap are negatives
    loss: hinge  # of a region (squared_hinge | hinge)
    positive_weight: 2.0  # of a positive's loss
    feature_norm: 20.0  # vectors are scaled to this mean length; null leaves them
    cache_size: 20000  # negatives held per class
    max_passes: 1  # rounds of hard-negative mining
  bbox:  # A ridge regressor of boxes per class.
    ridge: 1000.0  # penalty; higher corrects the boxes less
    feature_norm: 20.0  # vectors are scaled to this mean length; null leaves them
    min_iou: 0.6  # regions from this overlap up are learned from
  detect:  # From scored regions to detections.
    nms_iou: 0.3  # a box overlapping a surer one by more is dropped
    nms_softness: 0.0  # instead, its score fades from this far under nms_iou to as far over it
    min_score: 0.05  # regions with lower raw scores are dropped
    max_detections: auto  # per image; auto is 100, or more for crowded images
    classifier: softmax  # gives the scores (svm | softmax)
    regressor: network  # refines the boxes (ridge | network | none)
