"""Bayesian analysis of incomplete and matched tables of counts."""

import lazy_loader

from bayestab.inference.result import Result

# The public names are listed in __init__.pyi. Each is imported on first use.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)

Result.show = lambda result, medium: __getattr__(f"to_{medium}")(result)
Result.draw = lambda result: __getattr__("plot")(result)
