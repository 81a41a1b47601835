"""Python tests in xdist's workers: both ends of our channel, and the scheduler."""
