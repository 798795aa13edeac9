"""The page on which a person reviews and corrects the boxes."""
