"""Runs Python tests in xdist's workers. It has both ends of our channel to them."""
