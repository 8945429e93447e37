"""The live page: its files, and the data that only it asks for."""
