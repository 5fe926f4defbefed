"""The saver and the store that graphs see."""
