"""List the objects that the user asks for, and check their example boxes."""
