"""Measure the operator of a graph builder that is only code, with the sampling and the estimators of `verify`."""
