"""Writes a rendered drive in the forms that users keep recorded ones in."""
