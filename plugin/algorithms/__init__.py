"""One algorithm a file. Each imports the core, and its styles, only when it runs."""
