"""The largest input that is accepted. Each number is far above real use; see docs/limits.md."""

MB = 2**20

# Of one collection in one event.
EVENT_ROWS = 1_000_000
# One column's basket, cluster or row group, unpacked.
BLOCK_BYTES = 2048 * MB
# Numbers in the OSCAR events and ensembles that have begun and not ended.
OPEN_NUMBERS = 64_000_000
# In text that is streamed. It is also the longest cell that Python's csv module takes.
LINE_LENGTH = 2**17
TABLE_COLUMNS = 10_000

# Files that are read whole. The largest wall's calibration takes 20 MB.
TEXT_FILE_BYTES = 32 * MB
GEOMETRY_FILE_BYTES = 4 * MB
# It has up to a few kB for each input file.
MANIFEST_BYTES = 1024 * MB
HISTOGRAM_BYTES = 64 * MB
MODEL_BYTES = 1024 * MB
# Lower, so that what is imported can be opened.
FOREIGN_MODEL_BYTES = 512 * MB
WEIGHT_FILE_BYTES = 256 * MB

WEIGHT_FILE_TAGS = 3_000_000
WEIGHT_FILE_ATTRIBUTES = 20_000_000
# Of XML elements and of TOML keys.
NESTING = 256
TREE_DEPTH = 200
TMVA_VARIABLES = 1000
TMVA_TRANSFORMS = 10
FORMULA_LENGTH = 2000


def in_megabytes(n_bytes: int) -> str:
    return f"{n_bytes / MB:g} MB"
