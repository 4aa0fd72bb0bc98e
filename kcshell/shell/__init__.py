"""The language, its commands, and the terminal. No other package prints."""
