"""The page on which a person corrects boxes: `review` serves it, and report.html is a copy."""
