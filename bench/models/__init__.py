"""Whole models: their definitions, and a module for each library that runs them."""
