"""Reading people's own tables: bytes to rows, rows to columns, columns to features and a target."""
