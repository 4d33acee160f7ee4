"""From regions to detections, and the model file."""
