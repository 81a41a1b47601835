"""Linux's way: sessions, signals, a child subreaper and /proc."""
