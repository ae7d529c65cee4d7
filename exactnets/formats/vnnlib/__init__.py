"""VNN-LIB queries in files; see docs/verify.md."""
