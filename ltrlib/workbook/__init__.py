"""What turns notebooks into a workbook: checked parameters, saved results, the runner and the report."""

from ltrlib.workbook.page import Page, stack

__all__ = ["Page", "stack"]
