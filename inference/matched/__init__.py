"""Analyses of matched tables that build on a fit."""
