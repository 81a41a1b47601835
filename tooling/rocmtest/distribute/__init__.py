"""Spreads one run over several machines: shards, their durations, and Slurm."""
