"""The search behind the extension `enclosures`: claims with exp, sin and the like."""
