"""Training the acute screen's judge."""
