"""Live objects of other libraries: SymPy, scikit-learn and PyTorch."""
