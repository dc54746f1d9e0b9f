"""A user's table as a task: from a file to rows of text, to typed columns, to patterns."""
