"""Log posterior densities with their gradients, compiled once for every table."""
