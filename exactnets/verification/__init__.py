"""Deciding VNN-LIB queries; see docs/verify.md."""
