"""Train and run object detectors."""

import os

# In a checkout, `pipeline/` and `stages/` lie beside this folder; installed, they lie inside it.
# Finding them from here makes `dvc exp run --temp` run its own copy of the code.
if not os.path.isdir(os.path.join(__path__[0], "stages")):
    __path__.append(os.path.dirname(__path__[0]))
