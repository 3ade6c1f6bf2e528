from bundles import bundle, pinned_bundle  # noqa: F401
