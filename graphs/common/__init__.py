"""What the example graphs share: models, search, tools, records and pauses."""
