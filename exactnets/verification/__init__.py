"""Deciding VNN-LIB queries; see docs/nets/verify.md."""
