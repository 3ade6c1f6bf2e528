"""The result files of other identification tools, as those tools write them."""
