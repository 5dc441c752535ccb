"""From the user's data to validated choice sets. Only this package knows the layouts."""
