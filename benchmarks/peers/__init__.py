"""One module for each comparison. Each has `compare(folder, size)`."""
