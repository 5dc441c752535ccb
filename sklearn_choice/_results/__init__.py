"""What a fit found, and its tables and summary."""
