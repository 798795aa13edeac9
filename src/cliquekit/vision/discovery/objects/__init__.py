"""Decide what each object is, and learn to find it in any image.

Start with finder.py. It builds a graph (clique.py), lets cliques compete (hypotheses.py and
ranking.py), and learns a `Prototype` and a `Localiser` from the winner. guidance.py, hint.py and
rivals.py bring in what the user has said. background.py, bursts.py and overlays.py keep out what
recurs without being an object.
"""
