"""A user's table as a task: from text to rows, from rows to columns, from those to patterns."""
