"""VNN-LIB queries in files; see docs/nets/verify.md."""
