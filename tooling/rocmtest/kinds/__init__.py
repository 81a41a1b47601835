"""The kinds of native test. `base` says what a kind is, and `registry` lists them."""
