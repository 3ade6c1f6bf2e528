"""The result folder: every file's name, version, writer and loader."""
