"""One adapter for each tool: `parse` reads its output, and `cases` makes its command lines."""
