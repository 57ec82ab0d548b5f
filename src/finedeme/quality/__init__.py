"""Checks of sites, samples and relatives, before painting."""
