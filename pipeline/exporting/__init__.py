"""A model as one ONNX graph: our torch modules, traced, and the steps between them."""
