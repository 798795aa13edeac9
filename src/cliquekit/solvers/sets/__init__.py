"""Set packing, without a list of the conflicts between the sets."""
