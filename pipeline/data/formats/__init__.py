"""One reader per format. Readers only parse, into `raw.Sheet`; checks and repairs are shared.

Each has `claim(folder, files)`, which picks its own from some files at a glance, and
`read(folder, claimed)`, which gives the data set's splits. Formats with one file to a split
also have `may_be_damaged(file)`.
"""
