"""What happens when a claim with sizes, sequences or functions is false, or is not proved."""
