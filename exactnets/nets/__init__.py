"""The net: a graph of blocks over exact arrays."""
