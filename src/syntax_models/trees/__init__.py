"""Trees as data: reading, linearising, templates and drawing."""
