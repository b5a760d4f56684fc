"""Sets the environment before Django reads its settings."""
