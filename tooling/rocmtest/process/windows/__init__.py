"""Windows's way: job objects, console events and cmd.exe."""
