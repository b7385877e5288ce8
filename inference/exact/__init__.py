"""Posteriors that have a closed form: independent draws, and exact moments."""
