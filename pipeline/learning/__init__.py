"""Fitting the network, the SVMs and the box regressors."""
