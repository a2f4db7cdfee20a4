"""Cases: one kernel, run through a generated harness on each side and compared."""

from runners.cases.loading import load_case, read_case
from runners.cases.model import Case, SourceFile
from runners.cases.validation import validate_case

__all__ = ["Case", "SourceFile", "load_case", "read_case", "validate_case"]
