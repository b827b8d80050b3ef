"""From a user's file to a checked study."""
