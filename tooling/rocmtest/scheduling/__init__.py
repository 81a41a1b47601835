"""Decides what runs when and where: on this machine's devices, in shards, and over Slurm."""
