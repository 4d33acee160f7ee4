"""How much input is accepted. Each limit lies well above what real data sets reach."""

MAX_PIXELS = 250_000_000  # the largest phone cameras give 200 million
MAX_BOXES_PER_IMAGE = 50_000
MAX_BOXES = 5_000_000
MAX_CLASSES = 20_000
MAX_FILE_BYTES = 2 * 2**30
MAX_XML_BYTES = 32 * 2**20
MAX_YAML_BYTES = 2**20
MAX_NESTING = 100
