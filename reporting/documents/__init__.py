"""Each kind of result as a `Document`, and as JSON. Importing a module registers its results."""

from bayestab.reporting.documents import estimates, evidence, mechanisms, papers, sensitivity
from bayestab.reporting.documents.blocks import Document, Grid, as_json, document

__all__ = [
    "Document",
    "Grid",
    "as_json",
    "document",
    "estimates",
    "evidence",
    "mechanisms",
    "papers",
    "sensitivity",
]
