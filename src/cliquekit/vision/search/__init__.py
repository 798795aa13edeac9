"""From scenes to boxes: a clique says which object is common, and its prototype says where."""
