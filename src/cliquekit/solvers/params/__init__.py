"""The solver's tuned constants. None is public, and changing one changes what a seed finds.

Those of a single local search are at the top of its module in `local/`, in a class named likewise:
`TabuParams`, `AnnealingParams`, and so on. Sentinels, bit layouts and tolerances are not tuned, and
stay beside their code. Kernels read these classes through `jit.to_constants`.
"""
