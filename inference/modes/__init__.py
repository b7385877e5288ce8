"""Posterior modes and maximum likelihood estimates."""
