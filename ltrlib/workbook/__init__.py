"""What turns notebooks into a workbook: checked parameters, saved results, the runner and the report."""

from ltrlib.core.table import stack
from ltrlib.experiments.pooling import overall
from ltrlib.workbook.page import Page

__all__ = ["Page", "overall", "stack"]
