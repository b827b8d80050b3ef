"""What the audit looks for in the columns and rows."""
