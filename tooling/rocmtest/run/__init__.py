"""A run of tests of any kind, with all of its rules. Nothing here imports pytest.

`stages` puts the parts in order. `direct` is the door for native tests alone, and the package
`plugin` is pytest's door.
"""
