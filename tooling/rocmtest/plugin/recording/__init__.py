"""What goes into a result and a run. `results` gathers it."""
