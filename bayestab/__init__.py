"""Bayesian analysis of incomplete and matched tables of counts."""

import lazy_loader

from bayestab.inference.result import Result
from bayestab.tables.display import Displayed

# The public names are listed in __init__.pyi. Each is imported on first use.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)

Result.show = lambda result, medium: __getattr__(f"to_{medium}")(result)
Displayed.html = lambda shown: __getattr__("to_html")(shown)
Result.draw = lambda result: __getattr__("plot")(result)
