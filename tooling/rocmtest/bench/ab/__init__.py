"""`rocmtest bench ab`: two builds are measured in turns, and judged with no history."""
