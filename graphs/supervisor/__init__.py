"""A supervisor over specialists, one of which is a team with a supervisor of its own."""
