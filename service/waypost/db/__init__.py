"""All SQL, beside the typed function that runs it."""
