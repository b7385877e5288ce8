"""Analyses of incomplete tables that build on a fit."""
