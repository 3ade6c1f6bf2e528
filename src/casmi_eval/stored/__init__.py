"""What is needed only to open the stored formats of earlier releases, a folder for each version."""
