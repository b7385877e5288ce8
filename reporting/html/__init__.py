"""Results as HTML: reprs for notebooks, and the report."""
