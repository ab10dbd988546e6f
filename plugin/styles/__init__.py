"""Styles. They see public results only, so a class break can leak nothing."""
