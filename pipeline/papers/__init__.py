"""The parts that R-CNN, SPPnet, Fast R-CNN and Faster R-CNN choose among."""
