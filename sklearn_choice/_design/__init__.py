"""From columns to terms, and from checked choice sets to blocks."""
