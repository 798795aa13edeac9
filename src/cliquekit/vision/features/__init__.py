"""From pictures to candidate boxes and their features, through a cache of network outputs."""
