"""Results as sentences and tables of text. All of it is plain text, never markup."""
