"""The compiled loops inside the densities."""
